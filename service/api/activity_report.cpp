// GET /v1/activity.

#include "service/api/json_replies.hpp"
#include "service/api/operator_routes.hpp"

namespace kiln::api {
namespace {

namespace json = boost::json;
using std::chrono::milliseconds;

std::int64_t unix_milliseconds(Activity::Clock::time_point time) {
  return duration_cast<milliseconds>(time.time_since_epoch()).count();
}

/// Names and logs quote source. A link's label can be a handle, whose artifact may hold source.
void hide_source(FinishedJob& job) {
  job.subject.kernels.first.clear();
  job.changes.first.clear();
  job.log.clear();
  if (job.kind->label_has_handles) job.label.clear();
}

json::object job_json(const Activity::RecentJob& recent) {
  const FinishedJob& job = recent.job;
  const auto& [reason, caller] = job.cause;
  return {{"time", unix_milliseconds(recent.finished)},
          {"kind", job.kind->name},
          {"label", json_text(job.label)},
          {"kernels", json_list(job.subject.kernels.first)},
          {"kernel_count", job.subject.kernels.count},
          {"target", job.subject.target},
          {"toolkit", job.subject.toolkit},
          {"caller", json::object{{"token_name", caller.token_name},
                                  {"peer", caller.peer},
                                  {"user_agent", json_text(caller.user_agent)}}},
          {"miss", json::object{{"reason", miss_reason_names.at(static_cast<std::size_t>(reason))},
                                {"changes", json_list(job.changes.first)},
                                {"change_count", job.changes.count}}},
          {"queued_milliseconds", duration_cast<milliseconds>(job.queued).count()},
          {"ran_milliseconds", duration_cast<milliseconds>(job.ran).count()},
          {"error", job.error ? json::value(name_of(*job.error)) : json::value(nullptr)},
          {"guess", job.is_guess},
          {"precompiled_header", to_json(job.precompiled_header)},
          {"log", json_text(job.log)}};
}

}  // namespace

Response get_activity(const NodeParts& node, const Request& request) {
  json::array history;
  for (const Activity::Totals& totals : node.activity.history()) {
    history.push_back(json::object{{"time", unix_milliseconds(totals.time)},
                                   {"hits", totals.hits},
                                   {"misses", totals.misses},
                                   {"saved_milliseconds", totals.saved_milliseconds}});
  }
  json::array jobs;
  for (Activity::RecentJob& recent : node.activity.recent_jobs(request.caller.tenant)) {
    if (request.caller.role < Role::compile) hide_source(recent.job);
    jobs.push_back(job_json(recent));
  }
  return {.body = json_body(json::object{{"tenant", request.caller.tenant.name},
                                         {"role", name_of(request.caller.role)},
                                         {"history", std::move(history)},
                                         {"jobs", std::move(jobs)}})};
}

}  // namespace kiln::api
