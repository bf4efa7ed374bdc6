#include <boost/json/serialize.hpp>
#include <memory>

#include "client/cli/commands.hpp"
#include "client/cli/print.hpp"
#include "client/cli/service_stats.hpp"
#include "core/limits.hpp"
#include "core/text.hpp"

namespace kiln::cli {
namespace {

std::string duration_text(std::uint64_t seconds) {
  if (seconds < 60) return concat(seconds, " s");
  if (seconds < 3600) return concat(seconds / 60, " min ", seconds % 60, " s");
  return concat(seconds / 3600, " h ", seconds / 60 % 60, " min");
}

std::string size_text(std::uint64_t bytes) {
  if (bytes < 10 * limits::mib) return concat((bytes + 1023) / 1024, " KiB");
  if (bytes < 10240 * limits::mib) return concat(bytes / limits::mib, " MiB");
  return concat(bytes / limits::mib / 1024, " GiB");
}

Result<int> show_stats(bool json) {
  Connection connection{without_fallback()};
  const auto stats = ServiceStats::fetch(connection, ServiceStats::IfAbsent::start_private_service);
  if (!stats) return stats.error();
  if (json) {
    print_line(boost::json::serialize(stats->json()));
    return 0;
  }
  const auto number = [&](std::string_view pointer) { return stats->number(pointer); };
  const std::uint64_t hits = number("/hits");
  const std::uint64_t requests = hits + number("/misses");
  print_field("service", {connection.address()});
  print_field("up for", {duration_text(number("/uptime_seconds"))});
  print_field("hits", {concat(hits, requests ? concat(" (", 100 * hits / requests, "%)") : "")});
  print_field("misses", {concat(number("/misses"))});
  print_field("compiles", {concat(number("/compiles"))});
  print_field("links", {concat(number("/links"))});
  print_field("audits", {concat(number("/audits"), ", of which ", number("/audit_differences"),
                                " found a difference")});
  print_field("time saved", {duration_text(number("/saved_seconds"))});
  print_field("workers", {concat(number("/running"), " of ", number("/workers"), " busy, ",
                                 number("/queued"), " jobs waiting")});
  print_field("cache",
              {concat(size_text(number("/store/bytes")), " of ",
                      size_text(number("/store/capacity_bytes")), ", ", number("/store/results"),
                      " results, ", number("/store/evictions"), " evictions")});
  return 0;
}

}  // namespace

Command stats_command() {
  const auto json = std::make_shared<bool>();
  return {
      .name = "stats",
      .summary = "Show what the service has done since it started",
      .options = {json_option(*json)},
      .run = [json] { return show_stats(*json); },
  };
}

}  // namespace kiln::cli
