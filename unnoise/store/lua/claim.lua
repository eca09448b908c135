-- Takes the oldest waiting job, and a suspect only if the worker has room for one.
-- Returns {id, attempt, format, spec, milliseconds since submission, suspect, request id}, or nothing.
local queue, lease, takes_suspect = unpack(ARGV)
local rank = 0

while true do
  local id = redis.call('ZRANGE', queued_key(queue), rank, rank)[1]
  if not id then return false end
  local key = job_key(id)
  local job = redis.call('HMGET', key, 'status', 'format', 'spec', 'created_at', 'suspect', 'request')
  if job[5] and takes_suspect ~= '1' then
    rank = rank + 1
  elseif redis.call('ZREM', queued_key(queue), id) and job[1] == 'queued' then
    local attempt = redis.call('HINCRBY', key, 'attempt', 1)
    redis.call('HSET', key, 'status', 'running', 'written', 0, 'rows', 0)
    redis.call('HSETNX', key, 'started_at', now)
    add_to(LEASES, now + lease, id)
    if attempt > 1 then emit(id, 'restarted', '{"type":"restarted","attempt":' .. attempt .. '}') end
    return {id, attempt, job[2], job[3], tostring(now - job[4]), job[5] or '', job[6] or ''}
  end
end
