-- Returns {'created' | 'repeated' | 'conflict' | 'retired' | 'full' | 'over_share' | 'out_of_memory', id}.
local id, queue, owner, timeout, ttl, most, share, watch, idempotency, fingerprint = unpack(ARGV, 1, 10)
local key, life = job_key(id), whole(timeout + ttl)
if redis.call('EXISTS', key) == 1 then return {'created', id} end -- sent again after a lost reply

local earlier = idempotency ~= '' and redis.call('GET', idempotency)
if earlier then
  local job = redis.call('HMGET', job_key(earlier), 'fingerprint', 'error')
  if job[1] and job[1] ~= fingerprint then return {'conflict', earlier} end
  local code = job[2] and cjson.decode(job[2]).code
  if job[1] and code ~= 'worker_lost' and code ~= 'unavailable' then return {'repeated', earlier} end
end
if redis.call('HEXISTS', model_key(queue), 'retired') == 1 then return {'retired', id} end
if redis.call('ZCARD', DEADLINES) >= tonumber(most) then return {'full', id} end
if redis.call('ZCOUNT', owned_key(owner), now, '+inf') >= tonumber(share) then return {'over_share', id} end

-- The last fifth of Redis's memory is kept for the jobs already accepted.
local memory = redis.pcall('INFO', 'memory')
if type(memory) == 'string' then
  local limit = tonumber(string.match(memory, '\nmaxmemory:(%d+)')) or 0
  if limit > 0 and string.match(memory, 'used_memory:(%d+)') + 0 > 0.8 * limit then return {'out_of_memory', id} end
end

redis.call('HSET', key, 'queue', queue, 'owner', owner, 'status', 'queued', 'attempt', 0, 'losses', 0, 'done', 0,
  'rows', 0, 'ttl', ttl, 'created_at', now, unpack(ARGV, 11))
-- It outlasts its deadline by its result's time, so that the sweep can still end it.
redis.call('PEXPIRE', key, life)
if idempotency ~= '' then
  redis.call('HSET', key, 'idempotency', idempotency, 'fingerprint', fingerprint)
  redis.call('SET', idempotency, id, 'PX', life)
end
add_to(queued_key(queue), now, id)
add_to(DEADLINES, now + timeout, id)
if owner ~= '' then add_to(owned_key(owner), now + life, id) end
if watch ~= '0' then add_to(WATCHED, now + watch, id) end
return {'created', id}
