-- Comes before every script. Times are milliseconds on Redis's clock. Every key expires.
--
--   unnoise:job:ID           hash: the job
--   unnoise:events:ID        stream: its events
--   unnoise:key:HASH         string: the job that an Idempotency-Key made
--   unnoise:queued:QUEUE     sorted set: waiting jobs, by time of submission
--   unnoise:tasks:QUEUE      list: Celery's messages, each of which tells a worker to claim one job
--   unnoise:leases           sorted set: running jobs, by the end of their lease
--   unnoise:deadlines        sorted set: every job that has not ended, by its deadline
--   unnoise:watched          sorted set: jobs that only a waiting request wants, by when it must next be heard of
--   unnoise:owned:OWNER      sorted set: an API key's jobs that have not ended
--   unnoise:workers:QUEUE    sorted set: the workers that offer it, by their last heartbeat
--   unnoise:swept, :sweeping, :grace     strings: a sweep has just run, has run lately, has lately begun again
--   unnoise:models           sorted set: QUEUE (model@revision), by its last heartbeat
--   unnoise:model:QUEUE      hash: the model's description, when it came to have a worker, whether it is retired

local clock = redis.call('TIME')
local now = clock[1] * 1000 + clock[2] / 1000
local LEASES, DEADLINES, MODELS = 'unnoise:leases', 'unnoise:deadlines', 'unnoise:models'
local WATCHED = 'unnoise:watched'
local MOST_EVENTS = 10000

local function job_key(id) return 'unnoise:job:' .. id end
local function events_key(id) return 'unnoise:events:' .. id end
local function queued_key(queue) return 'unnoise:queued:' .. queue end
local function model_key(queue) return 'unnoise:model:' .. queue end
local function workers_key(queue) return 'unnoise:workers:' .. queue end
local function owned_key(owner) return 'unnoise:owned:' .. owner end
local function whole(number) return string.format('%.0f', number) end

-- A full Redis refuses only a script's first write, and never a deletion. Accepted jobs must be able to end.
local function even_when_full() redis.call('DEL', 'unnoise:nothing') end

local function keep_at_least(key, ttl)
  if redis.call('PTTL', key) < tonumber(ttl) then redis.call('PEXPIRE', key, whole(ttl)) end
end

local function add_to(set, score, id)
  redis.call('ZADD', set, score, id)
  keep_at_least(set, redis.call('PTTL', job_key(id)))
end

local function emit(id, kind, body)
  redis.call('XADD', events_key(id), 'MAXLEN', '~', MOST_EVENTS, '*', 'type', kind, 'body', body)
  redis.call('PEXPIRE', events_key(id), whole(redis.call('PTTL', job_key(id))))
end

-- The fence: only the holder of the present attempt may write.
local function holds(id, attempt)
  local job = redis.call('HMGET', job_key(id), 'status', 'attempt')
  return job[1] == 'running' and job[2] == attempt
end

local function requeue(id)
  local job = redis.call('HMGET', job_key(id), 'queue', 'created_at')
  redis.call('HSET', job_key(id), 'status', 'queued', 'done', 0)
  redis.call('ZREM', LEASES, id)
  add_to(queued_key(job[1]), job[2], id)
end

-- Ends a job unless it has ended. `field` is 'result' or 'error'. Returns {queue, kind}, or false.
local function finish(id, status, field, body)
  local key = job_key(id)
  local job = redis.call('HMGET', key, 'status', 'queue', 'kind', 'ttl', 'idempotency', 'owner')
  redis.call('ZREM', LEASES, id)
  redis.call('ZREM', DEADLINES, id)
  redis.call('ZREM', WATCHED, id)
  if job[1] ~= 'queued' and job[1] ~= 'running' then return false end
  redis.call('ZREM', queued_key(job[2]), id)
  if job[6] then redis.call('ZREM', owned_key(job[6]), id) end
  redis.call('HSET', key, 'status', status, field, body, 'finished_at', now)
  redis.call('HDEL', key, 'spec')
  redis.call('PEXPIRE', key, job[4])
  if job[5] then redis.call('PEXPIRE', job[5], job[4]) end
  emit(id, 'done', '')
  return {job[2], job[3]}
end

