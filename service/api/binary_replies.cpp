#include "service/api/binary_replies.hpp"

#include "service/encoding/frames.hpp"

namespace kiln::api {
namespace {

std::size_t product_size(const std::string& record, const Product& product) {
  return framed_size(record.size()) +
         (product.bytes.empty() ? 0 : framed_size(product.bytes.size()));
}

void append_product(Response& response, const std::string& record, const SharedProducts& products,
                    std::size_t index) {
  append_length(response.body, record.size());
  response.body += record;
  const std::string& bytes = products->at(index).bytes;
  if (bytes.empty()) return;
  append_length(response.body, bytes.size());
  response.inserts.push_back({response.body.size(), {products, &bytes}});
}

}  // namespace

Response binary_answer(protocol::Answer answer, const SharedProducts& products) {
  std::vector<std::string> records;
  std::size_t list_size = 0;
  for (const Product& product : *products) {
    list_size += framed_size(product_size(records.emplace_back(encode(product.record)), product));
  }

  // `Answer` is the first alternative of a reply, and `products` is its first field.
  Response response{.media_type = protocol::media_type, .body = std::string(1, '\0')};
  append_length(response.body, list_size);
  for (std::size_t i = 0; i < records.size(); ++i) {
    append_length(response.body, product_size(records[i], (*products)[i]));
    append_product(response, records[i], products, i);
  }
  // The other fields are encoded as usual, and their empty list of products is skipped.
  answer.products.clear();
  if (const std::string fields = encode(answer); !fields.empty()) {
    response.body.append(fields, framed_size(0));
  }
  return response;
}

Response binary_product(const SharedProducts& products) {
  Response response{.media_type = protocol::media_type};
  append_product(response, encode(products->at(0).record), products, 0);
  return response;
}

}  // namespace kiln::api
