#pragma once

#include <charconv>

#include "core/base/text.hpp"
#include "service/metrics/histogram.hpp"

namespace kiln {

/// Writes Prometheus's text format, version 0.0.4. No label is escaped: none comes from a caller,
/// and a tenant's name has no character that would need it.
class PrometheusText {
 public:
  static std::string label(std::string_view name, std::string_view value) {
    return fmt::format(R"({}="{}")", name, value);
  }

  /// Starts the metric kiln_NAME, to which the next samples belong.
  PrometheusText& metric(std::string_view type, std::string_view name, std::string_view help) {
    name_ = fmt::format("kiln_{}", name);
    text_ += fmt::format("# HELP {0} {1}\n# TYPE {0} {2}\n", name_, help, type);
    return *this;
  }

  void sample(std::uint64_t value, const std::string& labels = {}) {
    line("", labels, std::to_string(value));
  }
  void sample_seconds(std::uint64_t microseconds, const std::string& labels = {}) {
    line("", labels, seconds(microseconds));
  }

  void samples(const Histogram& histogram, const std::string& labels = {}) {
    const std::string other_labels = labels.empty() ? "" : labels + ',';
    std::uint64_t count = 0;
    for (std::size_t i = 0; i < histogram.buckets.size(); ++i) {
      count += histogram.buckets[i].value();
      const auto bound = i < Histogram::bounds.size() ? seconds(Histogram::bounds[i]) : "+Inf";
      line("_bucket", other_labels + label("le", bound), std::to_string(count));
    }
    line("_sum", labels, seconds(histogram.microseconds.value()));
    line("_count", labels, std::to_string(count));
  }

  std::string take() { return std::move(text_); }

 private:
  /// In the fewest digits and without an exponent, which fmt cannot do at once.
  static std::string seconds(std::uint64_t microseconds) {
    std::array<char, 32> text{};
    const double value = static_cast<double>(microseconds) / 1e6;
    return {text.data(),
            std::to_chars(text.begin(), text.end(), value, std::chars_format::fixed).ptr};
  }

  void line(std::string_view suffix, const std::string& labels, std::string_view value) {
    text_ +=
        fmt::format("{}{}{} {}\n", name_, suffix, labels.empty() ? "" : '{' + labels + '}', value);
  }

  std::string name_;
  std::string text_;
};

}  // namespace kiln
