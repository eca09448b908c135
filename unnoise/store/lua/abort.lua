-- Ends a job from outside its worker.
return finish(ARGV[1], ARGV[2], 'error', ARGV[3])
