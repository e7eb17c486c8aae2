add_executable(c32-radar radar.c)
target_link_libraries(c32-radar PRIVATE c32 m)
