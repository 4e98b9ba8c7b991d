set(paged_sources
  paged/array_handle.cpp paged/failure.cpp
  paged/checkpoints/background.cpp paged/checkpoints/checkpoint.cpp paged/checkpoints/fields.cpp
  paged/host_pager.cpp paged/opening.cpp paged/paged_array.cpp paged/registry.cpp
  paged/cache/cache.cpp paged/cache/directory_lock.cpp paged/cache/changes.cpp
  paged/cache/frames.cpp paged/cache/page_cache.cpp paged/cache/view_frames.cpp
  paged/cache/host_frame.cpp paged/cache/launches.cpp
  paged/chains/chain.cpp paged/chains/flows.cpp paged/chains/ghosts.cpp paged/chains/passes.cpp
  paged/chains/plan_text.cpp paged/chains/repeats.cpp paged/chains/rounds.cpp
  paged/chains/schedule.cpp paged/chains/sizing.cpp paged/chains/skew.cpp paged/chains/slider.cpp
  paged/chains/steps.cpp paged/chains/sweep.cpp
  paged/distributed/ordering.cpp paged/distributed/share.cpp paged/distributed/shared_array.cpp
  paged/distributed/view_generations.cpp
  paged/loops/binder.cpp paged/loops/checker.cpp paged/loops/declarations.cpp paged/loops/loop.cpp
  paged/loops/margin.cpp paged/loops/operand.cpp paged/loops/parts.cpp paged/loops/planner.cpp
  paged/cache/residence.cpp paged/cache/room.cpp paged/loops/stager.cpp paged/loops/ring.cpp
  paged/loops/subviews.cpp paged/loops/tiles.cpp
  paged/operations/copy.cpp paged/operations/dataset.cpp paged/operations/resize.cpp
  paged/operations/rows.cpp paged/operations/slices.cpp paged/operations/stored_rows.cpp
  paged/transport/bus.cpp paged/transport/device_queue.cpp paged/transport/host_queue.cpp
  paged/transport/file_lender.cpp paged/transport/kept_errors.cpp paged/transport/page_advice.cpp
  paged/transport/host_team.cpp paged/transport/service.cpp paged/transport/traffic.cpp)
