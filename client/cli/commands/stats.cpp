#include <boost/json/serialize.hpp>

#include "client/cli/commands/commands.hpp"
#include "client/cli/print.hpp"
#include "client/cli/service_calls.hpp"
#include "core/base/limits.hpp"
#include "core/base/text.hpp"
#include "core/base/try.hpp"

namespace kiln::cli {
namespace {

std::string duration_text(std::uint64_t seconds) {
  if (seconds < 60) return fmt::format("{} s", seconds);
  if (seconds < 3600) return fmt::format("{} min {} s", seconds / 60, seconds % 60);
  return fmt::format("{} h {} min", seconds / 3600, seconds / 60 % 60);
}

std::string size_text(std::uint64_t bytes) {
  if (bytes < 10 * limits::mib) return fmt::format("{} KiB", (bytes + 1023) / 1024);
  if (bytes < 10240 * limits::mib) return fmt::format("{} MiB", bytes / limits::mib);
  return fmt::format("{} GiB", bytes / limits::mib / 1024);
}

std::string hits_text(std::uint64_t hits, std::uint64_t misses) {
  return hits + misses ? fmt::format("{} ({}%)", hits, 100 * hits / (hits + misses)) : "0";
}

/// A table of the tenants that the service shows to this token. Empty for an older service.
Words tenant_table(const ServiceStats& stats) {
  const auto field = [](std::size_t row, std::string_view name) {
    return fmt::format("/tenants/{}/{}", row, name);
  };
  Words names;
  std::size_t width = 4;
  for (std::string name; !(name = stats.text(field(names.size(), "name"))).empty();) {
    width = std::max(width, names.emplace_back(name).size());
  }
  if (names.empty()) return {};

  const auto line = [&](std::string_view name, const auto&... counts) {
    return fmt::format("{:{}}  {:>16}  {:>8}  {:>8}  {:>8}", name, width, counts...);
  };
  Words lines{line("name", "hits", "misses", "jobs", "failed")};
  for (std::size_t row = 0; row < names.size(); ++row) {
    const auto number = [&](std::string_view name) { return stats.number(field(row, name)); };
    lines.push_back(line(names[row], hits_text(number("hits"), number("misses")), number("misses"),
                         number("jobs"), number("job_failures")));
  }
  return lines;
}

Result<int> show_stats(const bool& json) {
  Connection connection{without_fallback()};
  const auto stats =
      KILN_TRY(ServiceStats::fetch(connection, ServiceStats::IfAbsent::start_private_service));
  if (json) {
    print_line(boost::json::serialize(stats.json()));
    return 0;
  }
  const auto number = [&](std::string_view pointer) { return stats.number(pointer); };
  print_field("service", {connection.address()});
  print_field("up for", {duration_text(number("/uptime_seconds"))});
  print_field("hits", {hits_text(number("/hits"), number("/misses"))});
  print_field("misses", {std::to_string(number("/misses"))});
  print_field("compiles", {std::to_string(number("/compiles"))});
  print_field("links", {std::to_string(number("/links"))});
  print_field("nvcc steps", {std::to_string(number("/steps"))});
  print_field("command hits", {std::to_string(number("/command_hits"))});
  print_field("audits", {fmt::format("{}, of which {} found a difference", number("/audits"),
                                     number("/audit_differences"))});
  print_field("time saved", {duration_text(number("/saved_seconds"))});
  print_field("workers", {fmt::format("{} of {} busy, {} jobs waiting", number("/running"),
                                      number("/workers"), number("/queued"))});
  print_field("cache",
              {fmt::format("{} of {}, {} results, {} evictions", size_text(number("/store/bytes")),
                           size_text(number("/store/capacity_bytes")), number("/store/results"),
                           number("/store/evictions"))});
  if (!connection.is_private()) print_field("tenants", tenant_table(stats));
  return 0;
}

}  // namespace

void add_stats(Command& kiln) {
  Command& command = kiln.add_command("stats", "Show what the service has done since it started");
  command.add_json_flag(command.set_handler(show_stats));
}

}  // namespace kiln::cli
