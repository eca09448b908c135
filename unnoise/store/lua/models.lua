-- Returns {queue, workers, when it came to have one, jobs waiting} for each listed model.
local listed = {}
for _, queue in ipairs(redis.call('ZRANGE', MODELS, 0, -1)) do
  local model = redis.call('HMGET', model_key(queue), 'since', 'retired')
  if model[1] and not model[2] then
    local workers = redis.call('ZCOUNT', workers_key(queue), now - ARGV[1], '+inf')
    listed[#listed + 1] = {queue, workers, model[1], redis.call('ZCARD', queued_key(queue))}
  end
end
return listed
