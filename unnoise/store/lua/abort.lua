-- Ends a job from outside its worker, if it belongs to the one who asks.
local id, owner, status, problem = unpack(ARGV)
if (redis.call('HGET', job_key(id), 'owner') or '') ~= owner then return false end
return finish(id, status, 'error', problem)
