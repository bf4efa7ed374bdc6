#pragma once

#include "service/http/message.hpp"

namespace kiln::http {

/// The page holds no data and so needs no token. Its script asks for what it shows.
Response status_page();

}  // namespace kiln::http
