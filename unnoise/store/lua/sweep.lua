-- Returns {{queue, kind, status} for each job that it ended, {queue, count} for each queue that is short of tasks}.
local interval, grace, watch, most_losses, listed, lost_error, timeout_error, unavailable_error, abandoned_error =
  unpack(ARGV, 1, 9)
local failed, short = {}, {}
even_when_full()
for index = 10, #ARGV do redis.call('ZADD', WATCHED, 'XX', now + watch, ARGV[index]) end
if not redis.call('SET', 'unnoise:swept', 1, 'NX', 'PX', interval) then return {failed, short} end

-- After a gap in the sweeps, Redis itself may have been away. Nobody could renew then, so all get time to.
if redis.call('EXISTS', 'unnoise:sweeping') == 0 then redis.call('SET', 'unnoise:grace', 1, 'PX', grace) end
redis.call('SET', 'unnoise:sweeping', 1, 'PX', grace)
local overdue = redis.call('EXISTS', 'unnoise:grace') == 0 and now or -1

local function finish_with(id, status, problem)
  local ended = finish(id, status, 'error', problem)
  if ended then failed[#failed + 1] = {ended[1], ended[2], status} end
end
local function fail(id, problem) finish_with(id, 'failed', problem) end

for _, id in ipairs(redis.call('ZRANGEBYSCORE', DEADLINES, '-inf', now)) do fail(id, timeout_error) end
for _, id in ipairs(redis.call('ZRANGEBYSCORE', WATCHED, '-inf', overdue)) do
  finish_with(id, 'canceled', abandoned_error)
end

for _, id in ipairs(redis.call('ZRANGEBYSCORE', LEASES, '-inf', overdue)) do
  local running = redis.call('HGET', job_key(id), 'status') == 'running'
  local left = running and most_losses - redis.call('HINCRBY', job_key(id), 'losses', 1) or 0
  if left == 1 then redis.call('HSET', job_key(id), 'suspect', 1) end
  if left > 0 then requeue(id) else fail(id, lost_error) end
end

local models = redis.call('ZRANGE', MODELS, 0, -1, 'WITHSCORES')
for index = 1, #models, 2 do
  local queue, tasks = models[index], 'unnoise:tasks:' .. models[index]
  local celery_keys = {tasks, '_kombu.binding.' .. tasks, '_kombu.binding_permanent.' .. tasks}
  if overdue - models[index + 1] > tonumber(listed) then
    for _, id in ipairs(redis.call('ZRANGE', queued_key(queue), 0, -1)) do fail(id, unavailable_error) end
    redis.call('DEL', unpack(celery_keys))
    redis.call('ZREM', MODELS, queue)
  else
    -- A job just submitted may have its task on the way.
    local missing = redis.call('ZCOUNT', queued_key(queue), '-inf', now - 500) - redis.call('LLEN', tasks)
    if missing > 0 then short[#short + 1] = {queue, missing} end
    for _, key in ipairs(celery_keys) do keep_at_least(key, 2 * listed) end
  end
end
return {failed, short}
