-- A worker's only write: events and progress, then one of 'none', 'renew', 'release', 'succeeded' or 'failed'.
-- Returns 0 if the job is no longer this attempt's.
local id, attempt, done, rows, action, argument, first = unpack(ARGV, 1, 7)
if not holds(id, attempt) then return 0 end
even_when_full()

-- Events are numbered, so that a report sent again after a lost reply repeats none.
local key = job_key(id)
local written = tonumber(redis.call('HGET', key, 'written'))
for index = 8 + 2 * (written - first), #ARGV, 2 do
  emit(id, ARGV[index], ARGV[index + 1])
  written = written + 1
end
redis.call('HSET', key, 'written', written, 'done', done, 'rows', rows)

if action == 'renew' then
  add_to(LEASES, now + argument, id)
elseif action == 'release' then
  requeue(id)
elseif action ~= 'none' then
  finish(id, action, action == 'succeeded' and 'result' or 'error', argument)
end
return 1
