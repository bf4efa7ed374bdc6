#pragma once

#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http/parser.hpp>
#include <boost/beast/http/string_body.hpp>

#include "service/http/message.hpp"

namespace kiln::http {

/// Gets the status 431, and not the 413 of a body that is too large.
struct HeadTooLarge : Failure {
  using Failure::Failure;
};

/// Reads one request within the limits, and throws `Failure` if it is malformed or past them.
class RequestParser {
 public:
  RequestParser();

  // Each takes what it can from the buffer, and says whether its part is now whole.
  bool read_head(boost::beast::flat_buffer& buffer);
  bool read_body(boost::beast::flat_buffer& buffer);

  // The rest is for when the head is whole. Views last as long as the parser.
  RequestHead head() const;
  std::string_view field(std::string_view name) const { return parser_.get()[name]; }
  bool expects_continue() const;
  /// Whether another request may follow this one.
  bool keeps_alive() const;
  /// As declared, or as far as a chunked body has come.
  std::size_t body_size() const;
  std::string take_body() { return std::move(parser_.get().body()); }

 private:
  void put(boost::beast::flat_buffer& buffer);

  boost::beast::http::request_parser<boost::beast::http::string_body> parser_;
};

}  // namespace kiln::http
