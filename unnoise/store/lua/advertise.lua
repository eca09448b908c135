-- A worker's heartbeat for one model. Returns 0 if the description is missing and was not sent.
local queue, listed, description = unpack(ARGV)
local key = 'unnoise:model:' .. queue

if description ~= '' then
  redis.call('HSET', key, 'description', description)
  redis.call('HSETNX', key, 'since', now)
end
if redis.call('PEXPIRE', key, listed) == 0 then return 0 end
redis.call('ZADD', MODELS, now, queue)
keep_at_least(MODELS, 2 * listed)
return 1
