#pragma once

// The parts of a toolkit that NVIDIA packages apart, and what to say of one that is missing.

#include <filesystem>
#include <span>
#include <string>
#include <string_view>

#include "core/base/version.hpp"

namespace kiln {

struct ToolkitPart {
  std::string_view name;
  std::string_view loss;  ///< What does not work without the part.
  std::string_view wheel_12;
  std::string_view wheel_13;
  std::string_view conda;
  std::string_view system;  ///< In NVIDIA's apt repository, without the version at the end.
  Version first_wheel{};    ///< Set if earlier wheels lack the part.
  Version first_release{};  ///< Set if no earlier toolkit has the part.
};

namespace parts {
// clang-format off
inline constexpr ToolkitPart nvrtc{"libnvrtc", "nothing can be compiled",
    "nvidia-cuda-nvrtc-cu12", "nvidia-cuda-nvrtc", "cuda-nvrtc", "cuda-nvrtc"};
inline constexpr ToolkitPart nvjitlink{"libnvJitLink", "nothing can be linked",
    "nvidia-nvjitlink-cu12", "nvidia-nvjitlink", "libnvjitlink", "libnvjitlink"};
inline constexpr ToolkitPart nvfatbin{"libnvfatbin", "no fatbin can be made",
    "nvidia-nvfatbin-cu12", "nvidia-nvfatbin", "libnvfatbin", "libnvfatbin", {}, {12, 4}};
inline constexpr ToolkitPart device_runtime{"libcudadevrt.a", "kernels that launch kernels cannot be linked",
    "nvidia-cuda-runtime-cu12", "nvidia-cuda-runtime", "cuda-cudart-static", "cuda-cudart-dev", {12, 9}};
inline constexpr ToolkitPart headers{"CUDA's include directory", "<cuda_fp16.h> and the like are not found",
    "nvidia-cuda-runtime-cu12", "nvidia-cuda-runtime", "cuda-cudart-dev", "cuda-cudart-dev"};
inline constexpr ToolkitPart crt{"CUDA's crt directory", "<mma.h> and the like do not compile",
    "nvidia-cuda-nvcc-cu12", "nvidia-cuda-crt", "cuda-crt", "cuda-crt"};
inline constexpr ToolkitPart cccl{"CCCL", "CUB, Thrust and <type_traits> are not found",
    "nvidia-cuda-cccl-cu12", "nvidia-cuda-cccl", "cuda-cccl", "cuda-cccl"};
// clang-format on
}  // namespace parts

/// Says that the part is missing, what that costs, and how to add it to the toolkit of that version
/// which has `library`. Only a package of the toolkit's own kind lands where Kiln looks.
std::string missing_part(const ToolkitPart& part, const std::filesystem::path& library,
                         Version version);

/// The next step for a user who has no usable toolkit.
constexpr std::string_view advice_on_no_toolkit =
    "name a toolkit with CUDA_HOME or kilnd --toolkit, or install one in a virtual environment: "
    "kiln-jit's extra cu12 or cu13, or "
    "`pip install 'cuda-toolkit[nvrtc,nvjitlink,nvfatbin,cudart,cccl,crt]==13.*'`";

/// The part's wheel for that major version of CUDA.
std::string_view wheel_of(const ToolkitPart& part, std::uint32_t major);

/// The part that an `#include` of this name needs. Null if the name is not NVIDIA's.
const ToolkitPart* part_with_header(std::string_view header);

/// The first of a toolkit's problems that has `name` in it, in any case. Else empty.
std::string problem_with(std::string_view name, std::span<const std::string> problems);

}  // namespace kiln
