-- A worker stops offering a model. If that is for good and no other offers it, it takes no new jobs.
-- Returns how many jobs still wait for it.
local queue, worker, listed, ready, for_good = unpack(ARGV)
redis.call('ZREM', workers_key(queue), worker)
if for_good == '1' and redis.call('PEXPIRE', model_key(queue), listed) == 1 then
  if redis.call('ZCOUNT', workers_key(queue), now - ready, '+inf') == 0 then
    redis.call('HSET', model_key(queue), 'retired', 1)
  end
  redis.call('ZADD', MODELS, now, queue)
end
return redis.call('ZCARD', queued_key(queue))
