/* A later designator overrides an earlier value. Each case is both a static and a local object. */
#include <assert.h>

struct pair { int a, b; };
struct outer { struct pair p; int k; };
union word { int i; char c[4]; };
struct mixed { unsigned x : 3, : 2, y : 9; char s[8]; union { int i; struct { char low, high; }; }; };
enum { ONE = 1 };

#define BOTH(type, shape, holds, ...) \
  { static type v shape = __VA_ARGS__; assert(holds); } \
  { type v shape = __VA_ARGS__; assert(holds); }

int main(void) {
  BOTH(struct pair, [2], v[0].b == 2 && v[1].a == 5 && v[1].b == 0, {{1, 2}, {1, 2}, [1] = {.a = 5}})
  BOTH(struct pair, [3], v[0].b == 2 && v[1].b == 0 && v[2].b == 2, {[0 ... 2] = {1, 2}, [(ONE + 1) / 2] = {5}})
  BOTH(struct pair, [2], v[1].a == 5 && v[1].b == 2, {[0 ... 1] = {1, 2}, [ONE].a = 5})
  BOTH(struct pair, [2], v[1].a == 5 && v[1].b == 2, {1, 2, 1, 2, [1] = 5})
  BOTH(struct pair, [], v[0].b == 2 && v[1].b == 0 && v[2].b == 0, {1, 2, 3, 4, 5, 6, [1 ... 2] = {7}})
  BOTH(struct pair, [2], v[0].a == 0 && v[1].a == 7 && v[1].b == 0, {1, 2, 3, 4, [0] = {}, {7}})
  BOTH(struct outer, , v.p.a == 5 && v.p.b == 0 && v.k == 3, {.p = {1, 2}, .k = 3, .p = {.a = 5}})
  BOTH(struct outer, , v.p.a == 5 && v.p.b == 0, {.p = (struct pair){1, 2}, .p = {5}})
  BOTH(int, [2][2], v[0][1] == 2 && v[1][1] == 0, {[0 ... 1] = {1, 2}, [1] = {}})
  BOTH(char, [2][8], v[0][3] == 'd' && v[1][0] == 'x' && v[1][3] == 0, {[0 ... 1] = "abcdef", [1] = "x"})
  BOTH(char, [2][8], v[0][1] == 'X' && v[0][3] == 'd' && v[1][3] == 0, {"abcd", "abcd", [0][1] = 'X', [1] = {"x"}})
  BOTH(union word, , v.i == 0, {.i = -1, .c[1] = 0})
  BOTH(union word, , v.c[0] == 1 && v.c[1] == 2, {.c[0] = 1, .c[1] = 2})
  BOTH(union word, [2], v[0].i == -1 && v[1].i == 3, {[0 ... 1].i = -1, [1].c[0] = 3})
  BOTH(struct mixed, , v.x == 4 && v.y == 2 && v.s[0] == 'a' && v.i == 256, {1, 2, "a", -1, .high = 1, .x = 4})
  BOTH(struct mixed, [1], v[0].x == 0 && v[0].y == 3 && v[0].s[0] == 0, {{1, 2, "a"}, [0] = {.y = 3}})
  assert(((struct outer){.p = {1, 2}, .p = {5}}).p.b == 0);
  struct outer nested = {.p = (struct outer){.p = {1, 2}, .p = {5}}.p, .k = 1};
  assert(nested.p.a == 5 && nested.p.b == 0);
  return 0;
}
