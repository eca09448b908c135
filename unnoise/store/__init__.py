"""Jobs and model advertisements in Redis. One record is the job, and a lease says who runs it.

Every change of state is one Lua script (`lua/`), on Redis's own clock.
`front` is the API's side and `back` the worker's.
"""
