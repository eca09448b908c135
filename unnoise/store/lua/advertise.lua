-- A worker's heartbeat, for all its models at once, so that nobody sees some of them ready and others not.
-- After the first three arguments come pairs of a queue and its description, which may be ''.
-- Returns 0, having done nothing, if a description is missing and was not sent.
local worker, listed, ready = unpack(ARGV, 1, 3)
for index = 4, #ARGV, 2 do
  if ARGV[index + 1] == '' and redis.call('EXISTS', model_key(ARGV[index])) == 0 then return 0 end
end
even_when_full()

for index = 4, #ARGV, 2 do
  local queue, description = ARGV[index], ARGV[index + 1]
  local key = model_key(queue)
  if description ~= '' then redis.call('HSET', key, 'description', description) end
  redis.call('PEXPIRE', key, listed)
  -- The newest revision is the one that most recently came to have a worker, so going back to an old one works too.
  redis.call('ZREMRANGEBYSCORE', workers_key(queue), '-inf', now - ready)
  redis.call(redis.call('EXISTS', workers_key(queue)) == 0 and 'HSET' or 'HSETNX', key, 'since', now)
  redis.call('HDEL', key, 'retired')
  redis.call('ZADD', workers_key(queue), now, worker)
  keep_at_least(workers_key(queue), ready)
  redis.call('ZADD', MODELS, now, queue)
end
keep_at_least(MODELS, 2 * listed)
return 1
