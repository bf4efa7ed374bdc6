// Uses all that libkiln.so offered in 0.1.0, and prints what it sees. It must build with that
// release's headers, so it is never brought up to date.

#include <boost/pfr/core.hpp>
#include <iostream>

#include "kiln/client.hpp"

namespace {

using namespace kiln;

template <class T>
void print_layout(const char* name) {
  std::cout << name << ": size " << sizeof(T) << ", alignment " << alignof(T);
  if constexpr (std::is_aggregate_v<T>) {
    const T value{};
    boost::pfr::for_each_field(value, [&](const auto& field) {
      const auto offset =
          reinterpret_cast<const char*>(&field) - reinterpret_cast<const char*>(&value);
      std::cout << ", " << typeid(field).name() << " at " << offset;
    });
  }
  std::cout << '\n';
}

void print_layouts() {
#define LAYOUT(type) print_layout<type>(#type)
  LAYOUT(Artifact), LAYOUT(Client), LAYOUT(ClientSettings), LAYOUT(CompileRequest);
  LAYOUT(Difference), LAYOUT(Embedded), LAYOUT(Embedded::Name), LAYOUT(Error);
  LAYOUT(Explanation), LAYOUT(Extent), LAYOUT(Failure), LAYOUT(Global), LAYOUT(Handle);
  LAYOUT(Headers), LAYOUT(Kernel), LAYOUT(LaunchConfig), LAYOUT(Library), LAYOUT(LinkInput);
  LAYOUT(LinkRequest), LAYOUT(Result<Artifact>), LAYOUT(Result<void>);

  for (int code = 0; code <= static_cast<int>(ErrorCode::forbidden); ++code) {
    const auto error = static_cast<ErrorCode>(code);
    std::cout << name_of(error) << ' ' << static_cast<int>(fault_of(error)) << '\n';
  }
  using enum Kind;
  for (const Kind kind : {cubin, ptx, ltoir, fatbin, object, library, optixir}) {
    std::cout << name_of(kind) << ' ' << (parse_kind(name_of(kind)).value() == kind) << '\n';
  }
}

void print(const Result<Artifact>& result) {
  const Artifact& artifact = result.value();
  std::cout << name_of(artifact.kind) << ' ' << artifact.arch << ' ' << artifact.toolkit << ' '
            << artifact.cached << ' ' << to_string(artifact.handle) << ' ' << artifact.log.size();
  for (const auto* list :
       {&artifact.kernels, &artifact.options, &artifact.unresolved, &artifact.dependencies}) {
    for (const std::string& word : *list) std::cout << ' ' << word;
  }
  for (const auto& [name, symbol] : artifact.names) std::cout << ' ' << name << '=' << symbol;
  std::cout << '\n';
}

void print_launch(const Result<Library>& library) {
  if (!library) {
    std::cout << name_of(library.error().code) << '\n';
    return;
  }
  const Kernel kernel = library->kernel("scale<float>").value();
  Global global = library->global("&total").value();
  kernel.launch({.grid = 1, .block = {1, 1}}, global.address).value();
  std::array<void*, 1> arguments{&global.address};
  kernel.launch_raw({}, arguments.data()).value();
  std::cout << "launched " << kernel.symbol() << ' ' << global.bytes << ' '
            << (kernel.native() && library->native()) << '\n';
}

void use_client() {
  const Client client{with_environment({.arch = "sm_90", .retries = 0})};
  const CompileRequest kernel{
      .source =
          "#include \"gain.h\"\n#include <on_disk.h>\n__device__ float total;\n"
          "template <class T> __global__ void scale(T* x) { *x *= gain(); }\n",
      .path = "scale.cu",
      .headers = {{"gain.h", "__device__ float gain();\n"}},
      .names = {"scale<float>", "&total"},
      .options = {"-rdc=true", "-I."},
      .emit = Kind::cubin,
      .prefix_map = {"/a=/b"},
      .stand_ins = false,
      .dependencies = true};
  const CompileRequest function{.source = "__device__ float gain() { int spare; return 3; }",
                                .options = {"-rdc=true"}};

  std::cout << client.explain(kernel).value().would_hit << '\n';
  const auto parts = client.compile_all({kernel, function});
  print(parts.at(0));
  print(client.compile(kernel));
  print(client.compile_async(function).get());
  CompileRequest changed = function;
  changed.options.emplace_back("-DNEW");
  for (const Explanation why = client.explain(changed).value();
       const auto& each : why.differences) {
    std::cout << each.what << ' ' << each.subject << ' ' << each.before << ' ' << each.now << '\n';
  }

  const LinkRequest link{.inputs = {parts[0].value(), client.bytes(parts[1]->handle).value()},
                         .options = {"-arch=sm_90"},
                         .emit = Kind::cubin};
  const auto linked = client.link(link);
  print(linked);
  print(client.link_async(link).get());
  print(client.build({kernel, function}, {.keep_kernels = {{"scale<float>"}}}));
  print(client.inspect(parse_handle(to_string(linked->handle)).value()));

  const std::string bytes = client.bytes(linked->handle).value();
  const std::array<Embedded::Name, 2> names{
      {{"scale<float>", "_Z5scaleIfEvPT_"}, {"&total", "total"}}};
  print_launch(client.load(linked->handle));
  print_launch(load(bytes, linked->names));
  print_launch(load(Embedded{bytes.data(), bytes.size(), names.data(), names.size()}));

  std::cout << to_string(LinkInput::file("absent").error()) << '\n';
  try {
    client.compile({.source = "#error on purpose"}).value();
  } catch (const Failure& failure) {
    std::cout << failure.what() << ' ' << failure.error().library_status << '\n';
  }
}

}  // namespace

int main() {
  print_layouts();
  use_client();
}
