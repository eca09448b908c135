-- A worker's heartbeat for one model. Returns 0 if the description is missing and was not sent.
local queue, worker, listed, ready, description = unpack(ARGV)
local key = model_key(queue)
even_when_full()

if description ~= '' then redis.call('HSET', key, 'description', description) end
if redis.call('PEXPIRE', key, listed) == 0 then return 0 end
-- The newest revision is the one that most recently came to have a worker, so going back to an old one works too.
redis.call('ZREMRANGEBYSCORE', workers_key(queue), '-inf', now - ready)
redis.call(redis.call('EXISTS', workers_key(queue)) == 0 and 'HSET' or 'HSETNX', key, 'since', now)
redis.call('HDEL', key, 'retired')
redis.call('ZADD', workers_key(queue), now, worker)
keep_at_least(workers_key(queue), ready)
redis.call('ZADD', MODELS, now, queue)
keep_at_least(MODELS, 2 * listed)
return 1
