#pragma once

#include <map>
#include <memory>
#include <string>
#include <string_view>

#include "client/transport/stream.hpp"

namespace kiln::test {

struct HttpRequest {
  std::string method = "GET";
  std::string target = "/";
  std::string body{};
  /// `Host` and `Content-Length` are added unless they are here.
  std::map<std::string, std::string> headers{};
};

struct HttpResponse {
  int status = 0;                              ///< 0 if the connection was closed instead.
  std::map<std::string, std::string> headers;  ///< With names in lower case.
  std::string body;
};

std::string to_string(const HttpRequest& request);

/// One connection without TLS, on which a test says exactly which bytes go when.
class HttpClient {
 public:
  /// `address` is as in KILN_SERVER.
  explicit HttpClient(const std::string& address);

  void send(std::string_view bytes);
  /// The next response. Its body must have a `Content-Length`, or be absent.
  HttpResponse receive();
  HttpResponse call(const HttpRequest& request);

 private:
  bool read_more();

  std::unique_ptr<Stream> stream_;
  std::string unread_;
};

}  // namespace kiln::test
