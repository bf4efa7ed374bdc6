#include <cutlass/gemm/device/gemm.h>

using Half = cutlass::half_t;
using Rows = cutlass::layout::RowMajor;
using Gemm = cutlass::gemm::device::Gemm<Half, Rows, Half, cutlass::layout::ColumnMajor, Half, Rows,
                                         float, cutlass::arch::OpClassTensorOp, cutlass::arch::Sm80>;

template __global__ void cutlass::Kernel<Gemm::GemmKernel>(Gemm::GemmKernel::Params);
__device__ int serial = SERIAL;
