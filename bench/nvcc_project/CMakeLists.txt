# The fifty kernels of examples/cmake_project, as a project would build them with nvcc.
cmake_minimum_required(VERSION 3.22)
set(CMAKE_CUDA_ARCHITECTURES 80-real 90-real)
project(Elementwise LANGUAGES CXX CUDA)

set(example ${PROJECT_SOURCE_DIR}/../../examples/cmake_project)
file(READ ${example}/kernel.cu.in kernel)
string(APPEND kernel "template __global__ void apply(Element*, int);\n")
file(CONFIGURE OUTPUT main.cc CONTENT "int main() {}")
add_executable(elementwise ${PROJECT_BINARY_DIR}/main.cc)
target_include_directories(elementwise PRIVATE ${example})

foreach(operation clamp cube distance increment parity)
  foreach(type int8_t int16_t int32_t int64_t uint8_t uint16_t uint32_t uint64_t float double)
    string(REPLACE "apply" "${operation}_${type}" named "${kernel}")
    file(CONFIGURE OUTPUT ${operation}_${type}.cu CONTENT "${named}" @ONLY)
    target_sources(elementwise PRIVATE ${PROJECT_BINARY_DIR}/${operation}_${type}.cu)
  endforeach()
endforeach()
