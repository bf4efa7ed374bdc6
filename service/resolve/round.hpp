#pragma once

#include "service/http/body_memory.hpp"
#include "service/kinds/job_request.hpp"
#include "service/metrics/finished_job.hpp"
#include "service/replay/remembered_request.hpp"
#include "service/toolkits/toolkits.hpp"

namespace kiln {

/// Who is asking. The references must outlive the call that takes this.
struct Requester {
  Tenant tenant;
  std::string_view toolkit_places;  ///< The value of `toolkit_places_header`, if there is one.
  BodyMemory& memory;  ///< A reply's products count against this, and may wait for room in it.
  bool may_publish = false;
  // The parts of `caller`, which are copied only for a job.
  std::string_view token_name{};
  std::string_view peer{};
  std::string_view user_agent{};

  JobCaller caller() const {
    return {std::string{token_name}, std::string{peer}, std::string{user_agent}};
  }
};

/// One round of a request, with what the stages so far have found out.
struct Round {
  const Requester& requester;
  JobRequest& request;
  Toolkits::List toolkits;                      ///< Those that the request may choose from.
  std::shared_ptr<const Task> task{};           ///< Null until planning has made one.
  std::optional<InputsDigest> inputs_digest;    ///< Set with `task`, if there is a working set.
  std::optional<RememberedRequest> remembered;  ///< The same, if the set can replay it.
};

}  // namespace kiln
