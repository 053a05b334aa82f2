#include <assert.h>
#include <ctype.h>
#include <fenv.h>
#include <float.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static int ascending(const void *a, const void *b) { return *(const int *)a - *(const int *)b; }

static void mathematics(double two) {
  double (*root)(double) = sqrt, whole;
  int n;
  assert(root(two * 8) == 4 && fabsf(-two) == 2 && powl(two, 10) == 1024 && fma(two, 3, 1) == 7);
  assert(floor(-two / 4) == -1 && ceil(two / 4) == 1 && round(2.5) == 3 && rint(2.5) == 2 && lround(-two / 4) == -1);
  assert(fmin(NAN, two) == 2 && copysign(two, -0.0) == -2 && fmod(7, two) == 1 && scalbn(two, 3) == 16);
  assert(frexp(two * 6, &n) == 0.75 && n == 4 && frexp(DBL_TRUE_MIN, &n) == 0.5 && n == -1073);
  assert(modf(-two - 0.25, &whole) == -0.25 && whole == -2 && modf(INFINITY, &whole) == 0 && ilogb(two * 5) == 3);
  assert(remquo(11, two, &n) == -1 && n % 8 == 6 && remquo(-9, two, &n) == -1 && n % 8 == -4);
  assert(nextafter(1, two) == 1 + DBL_EPSILON && nextafterf(0, -1) == -FLT_TRUE_MIN && isnan(nan("")));
  assert(nextafterl(1, 0) == 1 - LDBL_EPSILON / 2 && nextafterl(-1, -two) == -1 - LDBL_EPSILON);

  volatile double three = 3, nearest = 1 / three, up;
  assert(fesetround(FE_UPWARD) == 0 && fegetround() == FE_UPWARD && fesetround(12345) != 0);
  up = 1 / three;
  assert(up > nearest && lrint(two + 0.25) == 3);
  fesetround(FE_TONEAREST);
}

#define READS(number) (strtod(#number, 0) == number && strtof(#number, 0) == number##f)

static void numerals(void) {
  assert(READS(0.1) && READS(1e23) && READS(-1e-30) && READS(9007199254740993.0) && READS(0x1.8p-3));
  assert(READS(3.14159265358979323846) && READS(1.7976931348623157e308) && READS(4.9e-324) && READS(1e-999));
  assert(READS(7.038531e-26) && READS(6.9294956446009195e15) && READS(3.08984926168550152e-32) && READS(1e999));
  assert(strtold("1.1e-40", 0) == 1.1e-40L && strtold("123456789e300", 0) == 123456789e300L);
}

int main(void) {
  mathematics(2);
  numerals();

  int *items = calloc(2, sizeof *items);
  items[0] = 5;
  items = realloc(items, 4 * sizeof *items);
  items[2] = 9, items[3] = abs(-3);
  qsort(items, 4, sizeof *items, ascending);
  assert(!memcmp(items, (int[]){0, 3, 5, 9}, 4 * sizeof *items));
  assert(bsearch(&(int){5}, items, 4, sizeof *items, ascending) == items + 2 && div(7, -2).rem == 1);
  free(items);

  char text[12];
  strcat(strcpy(text, "ab"), "cab");
  memmove(text + 1, text, 6);
  assert(!strcmp(text, "aabcab") && strlen(text) == 6 && strncmp(text, "ab", 2) < 0 && strspn(text, "ab") == 3);
  assert(strchr(text, 'b') == text + 2 && strrchr(text, 'b') == text + 5 && strstr(text, "ca") == text + 3);
  assert(isalpha('q') && !isdigit('q') && toupper('q') == 'Q' && isxdigit('F') && isspace('\n'));
  printf("%s\n", text);
  exit(0);
  assert(0);
}
