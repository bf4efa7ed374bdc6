#include <filesystem>

#include "core/base/codec.hpp"
#include "core/binary/elf.hpp"
#include "core/binary/inspect.hpp"
#include "core/binary/ltoir.hpp"
#include "core/options/compile_options.hpp"
#include "core/source/header_tree.hpp"
#include "core/source/paths.hpp"
#include "linker/linker.hpp"
#include "linker/policy/input_names.hpp"
#include "tests/fuzz/harness.hpp"
#include "tests/support/files.hpp"

namespace kiln::fuzz {
namespace {

using Words = std::vector<std::string>;

Words lines_of(std::string_view bytes) {
  const auto lines = split(bytes, '\n');
  return {lines.begin(), lines.end()};
}

/// A message goes into logs and headers, whatever bytes it quotes.
void expect_presentable(const Error& error) {
  expect(error.code != ErrorCode::internal && !error.message.empty());
  expect(to_valid_utf8(error.message) == error.message && !contains(error.message, '\n'));
}

/// The client sends on what it parsed, so parsing that again must change nothing.
void feed_compile_options(std::string_view bytes) {
  const auto parsed = parse_compile_options(lines_of(bytes));
  if (!parsed) {
    expect_presentable(parsed.error());
    return;
  }
  const Words words = to_words(*parsed);
  expect(to_words(parse_compile_options(words).value()) == words);
}

/// Parses, and then decides a link of each kind of input on each side of the mitigation.
void feed_link_options(std::string_view bytes) {
  const Words words = lines_of(bytes);
  with_labels(bytes, words);
  const auto parsed = parse_link_options(words);
  if (!parsed) {
    expect_presentable(parsed.error());
    return;
  }
  expect(parse_link_options(parsed->flags).value().flags == parsed->flags);

  for (const Kind kind : {Kind::cubin, Kind::ltoir, Kind::fatbin}) {
    const Record input{.kind = kind, .arch = kind == Kind::fatbin ? "sm_80,lto_90" : "sm_90"};
    for (const Version version : {Version{13, 2}, Version{13, 6}}) {
      const auto plan = decide_link({*parsed, kind}, {&input, 1}, {version, version});
      if (!plan) expect_presentable(plan.error());
      for (const LinkStep& step : plan ? plan->steps : std::vector<LinkStep>{}) {
        const bool mitigated = version < Version{13, 6} && step.lto && plan->partial;
        expect(std::ranges::count(step.options, "-no-cache") ==
               (mitigated || contains(parsed->flags, "-no-cache") ? 1 : 0));
      }
    }
  }
}

void feed_options(std::string_view bytes) {
  feed_compile_options(bytes);
  feed_link_options(bytes);
}

Seeds option_seeds() {
  return {"-arch=sm_90a\n-DX=1\n-U\nX\n-Iinclude\n--pre-include=a.h\n-dc\n-G\n--std c++20",
          "--gpu-architecture\n9.0\n-Xptxas\n-O1\n--use_fast_math\n--pch-dir=x\n--unknown",
          "-arch=sm_90\n-r\n-lto\n--no-cache\n-O3\n-fma\nfalse\n-Xptxas=-v\n-maxrregcount=32",
          "-arch\ncompute_90\n-ptx\n-kernels-used=a*b\n-variables-used=<input 1>\n--unknown"};
}

void feed_device_code(std::string_view bytes) {
  const auto record = inspect_binary(bytes);
  if (!record) {
    expect_presentable(record.error());
    return;
  }
  for (const CodeForm& form : forms_of(*record)) {
    expect(parse_architecture(to_string(form.architecture)).value() == form.architecture);
  }
  if (record->kind == Kind::cubin) std::ignore = read_cubin(bytes).value();

  // No mutation gets past a pack's checksum, so packs are also made here.
  if (record->kind == Kind::ltoir || record->kind == Kind::fatbin) {
    const std::string pack =
        write_lto_pack({.arch = record->arch, .modules = {std::string{bytes}}});
    if (const auto read = read_lto_pack(pack)) expect(read->modules.at(0) == bytes);
  }
}

Seeds device_code_seeds() {
  Seeds seeds;
  for (const char* major : {"nvcc/cuda-12", "nvcc/cuda-13"}) {
    for (const auto& file : std::filesystem::directory_iterator{test::case_path(major)}) {
      seeds.push_back(test::read(file));
    }
  }
  const std::string module = test::read_case("nvcc/cuda-13/twice.ltoir");
  seeds.push_back(write_lto_pack({.arch = "sm_90", .toolkit = "13.2", .modules = {module}}));
  return seeds;
}

template <class Value>
void decode_and_encode(std::string_view bytes) {
  const auto value = decode<Value>(bytes);
  if (!value) return;
  const std::string canonical = encode(*value);
  expect(encode(decode<Value>(canonical).value()) == canonical);
}

void feed_records(std::string_view bytes) {
  decode_and_encode<Outcome>(bytes);
  decode_and_encode<LtoPack>(bytes);
  decode_and_encode<LinkJob>(bytes);
  decode_and_encode<protocol::CompileRequest>(bytes);
  decode_and_encode<protocol::LinkRequest>(bytes);
  decode_and_encode<protocol::Reply>(bytes);
  if (const auto record = decode<Record>(bytes)) {
    expect(decode<Record>(encode(*record)) == record);
    if (const auto plan = decide_link({}, {&*record, 1}, {{13, 2}, {13, 2}}); !plan) {
      expect(plan.error().code != ErrorCode::internal);
    }
  }
}

const FileStates some_files{
    {"/kiln/source/a.h", {FileState::Status::found, digest_of("a"), 1}},
    {"/kiln/source/b.h", {FileState::Status::absent}},
    {"/kiln/source/lib/../a.h", {FileState::Status::found, digest_of("a"), 1}}};

Seeds record_seeds() {
  const Record record{Kind::fatbin, "sm_90,lto_90", "13.2", digest_of("x"), {"k"}, {{"&v", "v"}}};
  const Error error{ErrorCode::link_error, "message", "log", 6};
  return {encode(record),
          encode(Outcome{{some_files}, {handle_of(record)}, error, "log", {"-r"}, 12}),
          encode(LinkJob{{{record, "x"}}, {.steps = {{.options = {"-lto"}}}}}),
          encode(protocol::CompileRequest{{.source = "s", .emit = Kind::ptx}, digest_of("t")}),
          encode(protocol::LinkRequest{{{handle_of(record), "a"}, {digest_of("x"), "b"}}}),
          encode(protocol::Reply{protocol::Answer{{{record, "x"}}, true}})};
}

struct Files {
  FileTable table;
  ReadSet reads;
  HeaderTree::Files headers;
};

void feed_file_tables(std::string_view bytes) {
  const auto files = decode<Files>(bytes);
  if (!files) return;
  if (compare(files->reads, &files->table).agrees()) {
    for (const auto& [path, then] : files->reads.files) {
      expect(files->table.find(path)->digest == then.digest);
    }
  }
  const auto tree = HeaderTree::make(files->headers);
  if (!tree) {
    expect_presentable(tree.error());
    return;
  }
  for (const auto& [name, text] : tree->files) expect(tree->find("./" + name)->second == text);
  for (const auto& [path, state] : files->table.files) {
    tree->find(path);
    const std::string tidy = tidy_path('/' + path);
    expect(tidy_path(tidy) == tidy && !contains(harmless_path(path), '\n'));
  }
}

Seeds file_table_seeds() {
  FileTable table{some_files};
  table.files["/kiln/cwd"] = {FileState::Status::no_directory};
  table.files["lib/../a.h"] = {FileState::Status::withheld};
  return {encode(Files{table, {some_files}, {{"a.h", "a"}, {"./lib/b.h", "b"}}})};
}

}  // namespace

const Harness options{"options", feed_options, option_seeds};
const Harness device_code{"device-code", feed_device_code, device_code_seeds};
const Harness records{"records", feed_records, record_seeds};
const Harness file_tables{"file-tables", feed_file_tables, file_table_seeds};

}  // namespace kiln::fuzz
