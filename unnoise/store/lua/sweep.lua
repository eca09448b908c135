-- Returns {{queue, kind} for each job that it failed, {queue, count} for each queue that is short of tasks}.
local interval, most_losses, listed, lost_error, timeout_error, unavailable_error = unpack(ARGV)
local failed, short = {}, {}
if not redis.call('SET', 'unnoise:swept', 1, 'NX', 'PX', interval) then return {failed, short} end

local function fail(id, problem)
  failed[#failed + 1] = finish(id, 'failed', 'error', problem) or nil
end

for _, id in ipairs(redis.call('ZRANGEBYSCORE', DEADLINES, '-inf', now)) do fail(id, timeout_error) end

for _, id in ipairs(redis.call('ZRANGEBYSCORE', LEASES, '-inf', now)) do
  local running = redis.call('HGET', job_key(id), 'status') == 'running'
  if running and redis.call('HINCRBY', job_key(id), 'losses', 1) < tonumber(most_losses) then
    requeue(id)
  else
    fail(id, lost_error)
  end
end

local models = redis.call('ZRANGE', MODELS, 0, -1, 'WITHSCORES')
for index = 1, #models, 2 do
  local queue, tasks = models[index], 'unnoise:tasks:' .. models[index]
  if now - models[index + 1] > tonumber(listed) then
    for _, id in ipairs(redis.call('ZRANGE', queued_key(queue), 0, -1)) do fail(id, unavailable_error) end
    redis.call('DEL', tasks, '_kombu.binding.' .. tasks)
    redis.call('ZREM', MODELS, queue)
  else
    -- A job just submitted may have its task on the way.
    local missing = redis.call('ZCOUNT', queued_key(queue), '-inf', now - 500) - redis.call('LLEN', tasks)
    if missing > 0 then short[#short + 1] = {queue, missing} end
    keep_at_least(tasks, 2 * listed)
    keep_at_least('_kombu.binding.' .. tasks, 2 * listed)
  end
end
return {failed, short}
