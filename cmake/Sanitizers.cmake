# The builds of `./dev test --asan` and `--tsan`. They are unoptimised, which compiles fastest.
set(KILN_SANITIZER "" CACHE STRING "asan (with UBSan) or tsan")
set(KILN_PLAIN_WORKER "" CACHE FILEPATH "With a sanitizer: a kiln-worker built without")

if(KILN_SANITIZER STREQUAL asan)
  # Undefined behaviour traps, so that ASan reports it too, in the same place and with a stack.
  set(kiln_sanitizer_flags -fsanitize=address,undefined -fsanitize-trap=undefined -D_GLIBCXX_ASSERTIONS)
  add_link_options(-fsanitize=address)
elseif(KILN_SANITIZER STREQUAL tsan)
  set(kiln_sanitizer_flags -fsanitize=thread -Wno-tsan)
  add_link_options(-fsanitize=thread)
elseif(KILN_SANITIZER)
  message(FATAL_ERROR "KILN_SANITIZER is ${KILN_SANITIZER}, but can only be asan or tsan")
endif()
if(KILN_SANITIZER)
  list(APPEND kiln_sanitizer_flags -O0 -g1)
endif()
