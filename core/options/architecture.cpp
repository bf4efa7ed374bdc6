#include "core/options/architecture.hpp"

#include "core/base/text.hpp"

namespace kiln {

Result<Architecture> parse_architecture(std::string_view text) {
  const std::string lowered = lower_case(trim(text));
  std::string_view rest = lowered;
  const auto skip = [&](std::string_view prefix) {
    const bool present = rest.starts_with(prefix);
    if (present) rest.remove_prefix(prefix.size());
    return present;
  };

  Architecture architecture;
  if (skip("compute")) architecture.code = Architecture::Code::ptx;
  if (architecture.code == Architecture::Code::ptx || skip("sm")) skip("_");
  if (rest.ends_with('a')) architecture.reach = Architecture::Reach::exact;
  if (rest.ends_with('f')) architecture.reach = Architecture::Reach::family;
  if (architecture.reach != Architecture::Reach::portable) rest.remove_suffix(1);

  std::string digits{rest};
  if (digits.size() > 2 && digits[digits.size() - 2] == '.') digits.erase(digits.size() - 2, 1);
  architecture.number = parse_number<std::uint32_t>(digits).value_or(0);
  if (architecture.number < 10) {
    return Error{
        ErrorCode::bad_architecture,
        fmt::format("{} is not an architecture; write one like sm_90, sm_90a or compute_90",
                    quote(text))};
  }
  return architecture;
}

std::string to_string(Architecture architecture) {
  std::string name = architecture.code == Architecture::Code::ptx ? "compute_" : "sm_";
  name += std::to_string(architecture.number);
  if (architecture.reach == Architecture::Reach::exact) name += 'a';
  if (architecture.reach == Architecture::Reach::family) name += 'f';
  return name;
}

bool is_nvidia_spelling(std::string_view text) {
  const auto architecture = parse_architecture(text);
  return architecture && to_string(*architecture) == text;
}

bool can_run_on(Architecture built, Architecture gpu) {
  if (built.reach == Architecture::Reach::exact) return built.number == gpu.number;
  const bool crosses_majors =
      built.code == Architecture::Code::ptx && built.reach == Architecture::Reach::portable;
  return built.number <= gpu.number && (crosses_majors || built.number / 10 == gpu.number / 10);
}

}  // namespace kiln
