cmake_minimum_required(VERSION 3.22)
project(topk C)

find_package(opwright REQUIRED)
add_executable(topk topk.c)
target_link_libraries(topk PRIVATE opwright::opwright)
