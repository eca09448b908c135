-- Returns {'created' | 'repeated' | 'conflict' | 'full', id}.
local id, queue, timeout, ttl, most, idempotency, fingerprint = unpack(ARGV, 1, 7)

local earlier = idempotency ~= '' and redis.call('GET', idempotency)
if earlier then
  local job = redis.call('HMGET', job_key(earlier), 'fingerprint', 'error')
  if job[1] and job[1] ~= fingerprint then return {'conflict', earlier} end
  local code = job[2] and cjson.decode(job[2]).code
  if job[1] and code ~= 'worker_lost' and code ~= 'unavailable' then return {'repeated', earlier} end
end
if redis.call('ZCARD', DEADLINES) >= tonumber(most) then return {'full', id} end

local key, life = job_key(id), whole(timeout + ttl)
redis.call('HSET', key, 'queue', queue, 'status', 'queued', 'attempt', 0, 'losses', 0, 'done', 0, 'rows', 0,
  'ttl', ttl, 'created_at', now, unpack(ARGV, 8))
redis.call('PEXPIRE', key, life)
if idempotency ~= '' then
  redis.call('HSET', key, 'idempotency', idempotency, 'fingerprint', fingerprint)
  redis.call('SET', idempotency, id, 'PX', life)
end
add_to(queued_key(queue), now, id)
add_to(DEADLINES, now + timeout, id)
return {'created', id}
