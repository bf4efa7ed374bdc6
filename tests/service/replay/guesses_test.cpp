#include <catch2/catch_test_macros.hpp>

#include "service/replay/guessed_files.hpp"
#include "service/replay/replay_order.hpp"

namespace kiln::test {
namespace {

/// A member for each letter of `run`, in the order of a program's requests.
std::vector<SetMember> members_of(std::string_view run, const std::string& target) {
  std::vector<SetMember> members;
  for (const char request : run) {
    members.insert(members.begin(), {.request = digest_of(std::string{request}), .target = target});
  }
  return members;
}

std::string guesses_of(ReplayOrder& order) {
  std::string letters;
  while (const auto guess = order.next()) {
    for (char letter = 'a'; letter <= 'z'; ++letter) {
      if (guess->request == digest_of(std::string{letter})) letters += letter;
    }
  }
  return letters;
}

TEST_CASE("Guesses follow the run that had the missed request, on this target if there was one",
          "[replay]") {
  std::vector<SetMember> members = members_of("xcy", "new");
  std::ranges::move(members_of("abcde", "old"), std::back_inserter(members));
  const auto after = [&](const char* missed, const char* target) {
    ReplayOrder order{100};
    return order.start(members, digest_of(missed), target) ? guesses_of(order) : "unknown";
  };

  CHECK(after("c", "old") == "deba");
  CHECK(after("c", "other") == "yx");
  CHECK(after("a", "new") == "bcde");
  CHECK(after("q", "old") == "unknown");
}

TEST_CASE("Guesses stop while they go unused, and each use allows two more", "[replay]") {
  ReplayOrder order{2};
  REQUIRE(order.start(members_of("abcdefgh", ""), digest_of("a"), ""));
  CHECK(guesses_of(order) == "bc");

  CHECK_FALSE(order.note_request(digest_of("d")));
  CHECK(guesses_of(order).empty());
  CHECK(order.note_request(digest_of("b")));
  CHECK(guesses_of(order) == "ef");
}

TEST_CASE("After an edit, guesses start over, and those that it has wasted count as unused",
          "[replay]") {
  ReplayOrder order{3};
  REQUIRE(order.start(members_of("abc", ""), digest_of("a"), ""));
  REQUIRE(guesses_of(order) == "bc");

  order.start_over(digest_of("b"));
  const auto again = order.next().value();
  CHECK(again.request == digest_of("c"));
  order.note_run(again);
  CHECK(guesses_of(order).empty());
}

FileState file(std::string_view text, std::uint32_t identity) {
  return {FileState::Status::found, digest_of(text), identity};
}

TEST_CASE("A guess takes the edits that were seen in its own directories", "[replay]") {
  const auto sighting = [](FileStates before, FileStates now) {
    return std::make_shared<const Sighting>(FileTable{std::move(before)},
                                            std::make_shared<const FileTable>(std::move(now)));
  };
  const ReadSet before{{{"/1/common.h", file("old", 1)}, {"/1/own.h", file("own", 2)}}};
  const std::array sightings{
      sighting({{"/1/common.h", file("old", 1)}},
               {{"/1/common.h", file("new", 2)}, {"/1/added.h", file("added", 1)}}),
      sighting({{"/1/common.h", file("another library's", 1)}}, {{"/1/common.h", file("its", 1)}})};

  CHECK(guess_files(before, sightings).files == FileStates{{"/1/added.h", file("added", 1)},
                                                           {"/1/common.h", file("new", 2)},
                                                           {"/1/own.h", file("own", 3)}});
}

}  // namespace
}  // namespace kiln::test
