-- Takes the oldest waiting job. Returns {id, attempt, format, spec, milliseconds since submission}, or nothing.
local queue, lease = ARGV[1], ARGV[2]

while true do
  local id = redis.call('ZPOPMIN', queued_key(queue))[1]
  if not id then return false end
  local key = job_key(id)
  local job = redis.call('HMGET', key, 'status', 'format', 'spec', 'created_at')
  if job[1] == 'queued' then
    local attempt = redis.call('HINCRBY', key, 'attempt', 1)
    redis.call('HSET', key, 'status', 'running', 'written', 0, 'rows', 0)
    redis.call('HSETNX', key, 'started_at', now)
    add_to(LEASES, now + lease, id)
    if attempt > 1 then emit(id, 'restarted', '{"type":"restarted","attempt":' .. attempt .. '}') end
    return {id, attempt, job[2], job[3], tostring(now - job[4])}
  end
end
