-- Returns {queue, milliseconds since its heartbeat, when it first appeared, jobs waiting} for each listed model.
local listed = {}
local models = redis.call('ZRANGE', MODELS, 0, -1, 'WITHSCORES')
for index = 1, #models, 2 do
  local queue = models[index]
  local since = redis.call('HGET', 'unnoise:model:' .. queue, 'since')
  if since then
    listed[#listed + 1] = {queue, tostring(now - models[index + 1]), since, redis.call('ZCARD', queued_key(queue))}
  end
end
return listed
