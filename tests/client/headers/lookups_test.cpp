// Lookups that may find nothing: `__has_include`, and places that the caller may not read.

#include <linux/capability.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>

#include "client/headers/disk.hpp"
#include "core/base/text.hpp"
#include "tests/support/nvrtc/bare_nvrtc.hpp"

namespace kiln::test {
namespace {

namespace fs = std::filesystem;

TEST_CASE("A __has_include behind macros follows the file as it comes and goes",
          "[headers][toolkits]") {
  const Kiln kiln;
  const Client client = kiln.newcomer();
  for (const auto& [macros, condition] :
       {std::pair{"#define HAS(x) __has_include(x)", "HAS(\"tuning.h\")"},
        std::pair{"#define NAME \"tuning.h\"", "__has_include(NAME)"},
        std::pair{"#define HAS(x) __has_include(#x)", "HAS(tuning.h)"},
        std::pair{"#define HAS(x) __has_include(x)\n#define NAME \"tuning.h\"", "HAS(NAME)"},
        std::pair{"#define IS_TUNED __has_include(\"tuning.h\")", "IS_TUNED"},
        std::pair{"", "BY_OPTION"}}) {
    CAPTURE(macros, condition);
    const TempDir disk;
    disk.write("lib/macros.h", fmt::format("{}\n", macros));
    const CompileRequest request{.source = storing("V", fmt::format("#include \"../lib/macros.h\"\n"
                                                                    "#if {}\n"
                                                                    "#define V 2\n"
                                                                    "#else\n"
                                                                    "#define V 1\n"
                                                                    "#endif\n",
                                                                    condition)),
                                 .path = disk.write("src/k.cu", ""),
                                 .options = {"-DBY_OPTION=__has_include(\"tuning.h\")"}};
    const auto check_against_nvrtc = [&] {
      const Artifact artifact = client.compile(request).value();
      CHECK(code_of(kiln.bytes(artifact)) == code_of(compile_bare(request).bytes));
      return artifact.handle;
    };

    const Handle without = check_against_nvrtc();
    disk.write("src/tuning.h", "");
    CHECK(check_against_nvrtc() != without);
    fs::remove(disk / "src/tuning.h");
    CHECK(check_against_nvrtc() == without);
  }
}

/// While it lives, permissions hold for this thread even if it is root's.
class WithoutCapabilities {
 public:
  WithoutCapabilities() {
    REQUIRE(::syscall(SYS_capget, &header_, before_.data()) == 0);
    auto none = before_;
    for (auto& word : none) word.effective = 0;
    REQUIRE(::syscall(SYS_capset, &header_, none.data()) == 0);
  }
  ~WithoutCapabilities() { ::syscall(SYS_capset, &header_, before_.data()); }
  WithoutCapabilities(const WithoutCapabilities&) = delete;
  WithoutCapabilities& operator=(const WithoutCapabilities&) = delete;

 private:
  __user_cap_header_struct header_{_LINUX_CAPABILITY_VERSION_3, 0};
  std::array<__user_cap_data_struct, _LINUX_CAPABILITY_U32S_3> before_{};
};

TEST_CASE("What the caller may not read is passed over as NVRTC does, until it may", "[headers]") {
  const Kiln kiln;
  const TempDir disk;
  disk.write("closed/inc/v.h", "#define V 1\n");
  const fs::path unreadable = disk.write("open/v.h", "#define V 2\n");
  disk.write("last/v.h", "#define V 3\n");
  CompileRequest request{.source = storing("V", "#include <v.h>\n")};
  for (const char* directory : {"closed/inc", "open", "last"}) {
    request.options.push_back("-I" + (disk / directory).string());
  }
  fs::permissions(disk / "closed", fs::perms::none);
  fs::permissions(unreadable, fs::perms::none);
  REQUIRE(eventually([&] { return Stamp::of(unreadable).is_settled(); }));
  const WithoutCapabilities as_a_user;
  const Client client = kiln.newcomer();
  const auto value = [&] {
    CHECK(code_of(kiln.bytes(client.compile(request))) == code_of(compile_bare(request).bytes));
    return kiln.stored_number(request);
  };

  CHECK(value() == 3);
  const Error error =
      error_of(client.compile({.source = request.source, .options = {request.options[1]}}));
  CHECK(error.code == ErrorCode::header_withheld);
  CHECK_THAT(error.message,
             ContainsSubstring(unreadable.string()) && ContainsSubstring("Permission denied"));

  fs::permissions(disk / "closed", fs::perms::owner_all);
  CHECK(value() == 1);
  fs::permissions(disk / "closed", fs::perms::none);
  CHECK(value() == 3);
  fs::permissions(unreadable, fs::perms::owner_read);
  CHECK(value() == 2);
  fs::permissions(disk / "closed", fs::perms::owner_all);
}

}  // namespace
}  // namespace kiln::test
