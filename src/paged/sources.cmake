set(paged_sources
  paged/array_handle.cpp paged/checkpoint.cpp paged/dataset.cpp paged/failure.cpp
  paged/host_pager.cpp paged/opening.cpp paged/paged_array.cpp paged/registry.cpp paged/rows.cpp
  paged/cache/cache.cpp paged/cache/cache_visit.cpp paged/cache/changes.cpp
  paged/cache/page_cache.cpp paged/distributed/share.cpp paged/distributed/shared_array.cpp
  paged/loops/tile_order.cpp paged/loops/tile_plan.cpp paged/transport/host_team.cpp
  paged/transport/service.cpp paged/transport/traffic.cpp)
