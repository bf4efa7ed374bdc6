cmake_minimum_required(VERSION 3.25)
project(Sum CUDA)
add_executable(sum main.cu one/k.cu two/k.cu)
set_target_properties(sum PROPERTIES CUDA_SEPARABLE_COMPILATION ON)
