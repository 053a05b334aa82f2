/* Models of the library functions that are not single instructions. This file includes no header. */

typedef __SIZE_TYPE__ size_t;
typedef unsigned long long wide;

void *malloc(size_t), free(void *), *memcpy(void *, const void *, size_t), *memset(void *, int, size_t);
void *memmove(void *, const void *, size_t);
size_t __fprec_object_size(const void *);
int __fprec_get_rounding(void), rand(void);
long long nondet_errno(void);
void __fprec_set_rounding(int);

/* math.h */

#define FLOATING(T, S, MAX_EXP)                                                                \
  T logb##S(T), ldexp##S(T, int), trunc##S(T), copysign##S(T, T), fabs##S(T), sin##S(T);       \
  T cos##S(T), fmod##S(T, T), remainder##S(T, T);                                              \
  T nan##S(const char *tag) { return __builtin_nan##S(""); }                                   \
  int isinf##S(T x) { return __builtin_isinf_sign(x); }                                        \
  int __isinf##S(T x) { return __builtin_isinf_sign(x); }                                      \
  int __fpclassify##S(T x) { return __builtin_fpclassify(0, 1, 4, 3, 2, x); }                  \
  void sincos##S(T x, T *sine, T *cosine) { *sine = sin##S(x), *cosine = cos##S(x); }          \
  int ilogb##S(T x) {                                                                          \
    if (x == 0 || __builtin_isnan(x)) return -__INT_MAX__ - 1;                                 \
    return __builtin_isinf(x) ? __INT_MAX__ : (int)logb##S(x);                                 \
  }                                                                                            \
  T frexp##S(T x, int *exponent) {                                                             \
    if (x == 0 || !__builtin_isfinite(x)) return *exponent = 0, x;                             \
    *exponent = (int)logb##S(x) + 1;                                                           \
    return ldexp##S(x, -*exponent);                                                            \
  }                                                                                            \
  T modf##S(T x, T *whole) {                                                                   \
    T part = *whole = trunc##S(x);                                                             \
    return copysign##S(__builtin_isinf(x) ? 0 : x - part, x);                                  \
  }                                                                                            \
  /* Takes off 4, 2 and 1 times the divisor. Each subtraction is exact, by Sterbenz's lemma. */ \
  T remquo##S(T x, T y, int *quotient) {                                                       \
    T result = remainder##S(x, y), rest = fabs##S(x), step = fabs##S(y);                       \
    int low_bits = 0;                                                                          \
    if (__builtin_isnan(result)) return *quotient = 0, result;                                 \
    if (logb##S(step) + 3 < MAX_EXP) rest = fmod##S(rest, step * 8);                           \
    for (int factor = 4; factor > 0; factor /= 2)                                              \
      if (logb##S(step) + factor / 2 < MAX_EXP && rest >= step * factor)                       \
        rest -= step * factor, low_bits += factor;                                             \
    low_bits += result != 0 && __builtin_signbit(result) != __builtin_signbit(x);              \
    *quotient = __builtin_signbit(x) != __builtin_signbit(y) ? -low_bits : low_bits;           \
    return result;                                                                             \
  }

FLOATING(float, f, __FLT_MAX_EXP__)
FLOATING(double, , __DBL_MAX_EXP__)
FLOATING(long double, l, __LDBL_MAX_EXP__)

#define NEIGHBOUR(NAME, T, TOWARD, BITS)                           \
  T NAME(T x, TOWARD y) {                                          \
    union { T value; BITS bits; } next = {x};                      \
    if (__builtin_isnan(x)) return x;                              \
    if (__builtin_isnan(y) || x == y) return y;                    \
    if (x == 0) return next.bits = 1, y < 0 ? -next.value : next.value; \
    next.bits += (x < y) == (x > 0) ? 1 : -1;                      \
    return next.value;                                             \
  }

NEIGHBOUR(nextafterf, float, float, unsigned)
NEIGHBOUR(nexttowardf, float, long double, unsigned)
NEIGHBOUR(nextafter, double, double, wide)
NEIGHBOUR(nexttoward, double, long double, wide)

/* By arithmetic, as the encoding differs between targets. */
long double nextafterl(long double x, long double y) {
  if (__builtin_isnan(x)) return x;
  if (__builtin_isnan(y) || x == y) return y;
  if (x == 0) return copysignl(ldexpl(1, __LDBL_MIN_EXP__ - __LDBL_MANT_DIG__), y);
  long double size = fabsl(x), largest = ldexpl(1 - ldexpl(1, -__LDBL_MANT_DIG__), __LDBL_MAX_EXP__);
  int grows = (x < y) == (x > 0);
  if (size > largest) return copysignl(largest, x);
  if (size == largest && grows) return copysignl(__builtin_infl(), x);
  int exponent = logbl(size);
  if (!grows && size == ldexpl(1, exponent)) exponent--;
  if (exponent < __LDBL_MIN_EXP__ - 1) exponent = __LDBL_MIN_EXP__ - 1;
  long double step = ldexpl(1, exponent + 1 - __LDBL_MANT_DIG__);
  return copysignl(grows ? size + step : size - step, x);
}

long double nexttowardl(long double x, long double y) { return nextafterl(x, y); }

/* fenv.h. The instructions number the modes: to nearest, up, down, toward zero. */

#if defined __x86_64__ || defined __i386__
enum { UP = 0x800, DOWN = 0x400 };
#else
enum { UP = 0x400000, DOWN = 0x800000 };
#endif

int fegetround(void) {
  int mode = __fprec_get_rounding();
  return mode == 0 ? 0 : mode == 1 ? UP : mode == 2 ? DOWN : UP | DOWN;
}

int fesetround(int mode) {
  if (mode != 0 && mode != UP && mode != DOWN && mode != (UP | DOWN)) return 1;
  __fprec_set_rounding(mode == 0 ? 0 : mode == UP ? 1 : mode == DOWN ? 2 : 3);
  return 0;
}

int __fprec_flt_rounds(void) { return (__fprec_get_rounding() + 1) % 4; }
int fegetenv(int *saved) { return *saved = fegetround(), 0; }
int feholdexcept(int *saved) { return fegetenv(saved); }
int fesetenv(const int *saved) { return fesetround(saved ? *saved : 0); }
int feupdateenv(const int *saved) { return fesetenv(saved); }

/* errno.h. The library's own writes are not modelled, so every use finds any value. An input that no int
   holds leaves the value that was last stored. */

int *__errno_location(void) {
  static int number;
  long long next = nondet_errno();
  if (next == (int)next) number = (int)next;
  return &number;
}

/* stdlib.h */

int abs(int x) { return x < 0 ? -x : x; }
long labs(long x) { return x < 0 ? -x : x; }
long long llabs(long long x) { return x < 0 ? -x : x; }
long long imaxabs(long long x) { return llabs(x); }
long random(void) { return rand(); }
double drand48(void) { return ((wide)rand() << 17 | rand() >> 14) * 0x1p-48; }
double difftime(long end, long start) { return (long double)end - start; }

typedef struct { int quot, rem; } div_t;
typedef struct { long quot, rem; } ldiv_t;
div_t div(int a, int b) { return (div_t){a / b, a % b}; }
ldiv_t ldiv(long a, long b) { return (ldiv_t){a / b, a % b}; }

void *aligned_alloc(size_t alignment, size_t size) { return malloc(size); }

void *calloc(size_t count, size_t size) {
  size_t bytes;
  return __builtin_mul_overflow(count, size, &bytes) ? 0 : memset(malloc(bytes), 0, bytes);
}

void *realloc(void *old, size_t size) {
  if (old && !size) return free(old), (void *)0;
  void *new = malloc(size);
  if (old) {
    size_t kept = __fprec_object_size(old);
    memcpy(new, old, kept < size ? kept : size);
    free(old);
  }
  return new;
}

/* Insertion sort. It is stable, which C leaves open. */
void qsort(void *base, size_t count, size_t size, int (*compare)(const void *, const void *)) {
  char *items = base, held[size];
  for (size_t sorted = 1; sorted < count; sorted++)
    for (size_t i = sorted; i > 0 && compare(items + (i - 1) * size, items + i * size) > 0; i--) {
      memcpy(held, items + i * size, size);
      memcpy(items + i * size, items + (i - 1) * size, size);
      memcpy(items + (i - 1) * size, held, size);
    }
}

void *bsearch(const void *key, const void *base, size_t count, size_t size, int (*compare)(const void *, const void *)) {
  for (size_t low = 0, high = count; low < high;) {
    size_t middle = low + (high - low) / 2;
    char *item = (char *)base + middle * size;
    int order = compare(key, item);
    if (order == 0) return item;
    if (order < 0) high = middle;
    else low = middle + 1;
  }
  return 0;
}

/* string.h */

int memcmp(const unsigned char *a, const unsigned char *b, size_t count) {
  for (size_t i = 0; i < count; i++)
    if (a[i] != b[i]) return a[i] - b[i];
  return 0;
}

void *memchr(unsigned char *bytes, int wanted, size_t count) {
  for (size_t i = 0; i < count; i++)
    if (bytes[i] == (unsigned char)wanted) return bytes + i;
  return 0;
}

size_t strnlen(const char *text, size_t most) {
  size_t length = 0;
  while (length < most && text[length]) length++;
  return length;
}

int strncmp(const unsigned char *a, const unsigned char *b, size_t most) {
  for (size_t i = 0; i < most && (a[i] || b[i]); i++)
    if (a[i] != b[i]) return a[i] - b[i];
  return 0;
}

size_t strlen(const char *text) { return strnlen(text, -1); }
int strncasecmp(const unsigned char *a, const unsigned char *b, size_t most) {
  int tolower(int);
  for (size_t i = 0; i < most && (a[i] || b[i]); i++)
    if (tolower(a[i]) != tolower(b[i])) return tolower(a[i]) - tolower(b[i]);
  return 0;
}

int strcasecmp(const void *a, const void *b) { return strncasecmp(a, b, -1); }
int bcmp(const void *a, const void *b, size_t size) { return memcmp(a, b, size); }
void bcopy(const void *from, void *to, size_t size) { memmove(to, from, size); }
void bzero(void *to, size_t size) { memset(to, 0, size); }
int strcmp(const void *a, const void *b) { return strncmp(a, b, -1); }
char *strcpy(char *to, const char *from) { return memcpy(to, from, strlen(from) + 1); }
char *strdup(const char *text) { return strcpy(malloc(strlen(text) + 1), text); }
char *strchr(void *text, int wanted) { return memchr(text, wanted, strlen(text) + 1); }
char *strncpy(char *to, const char *from, size_t size) { return memcpy(memset(to, 0, size), from, strnlen(from, size)); }

char *strncat(char *to, const char *from, size_t most) {
  size_t start = strlen(to), length = strnlen(from, most);
  memcpy(to + start, from, length);
  to[start + length] = 0;
  return to;
}

char *strcat(char *to, const char *from) { return strncat(to, from, -1); }

char *strrchr(char *text, int wanted) {
  for (size_t i = strlen(text) + 1; i > 0; i--)
    if (text[i - 1] == (char)wanted) return text + i - 1;
  return 0;
}

char *strstr(void *text, const void *wanted) {
  for (unsigned char *at = text;; at++) {
    if (strncmp(at, wanted, strlen(wanted)) == 0) return (char *)at;
    if (!*at) return 0;
  }
}

static size_t run_length(const char *text, void *set, int inside) {
  size_t length = 0;
  while (text[length] && (strchr(set, text[length]) != 0) == inside) length++;
  return length;
}

size_t strspn(const char *text, void *set) { return run_length(text, set, 1); }
size_t strcspn(const char *text, void *set) { return run_length(text, set, 0); }

/* ctype.h, in the C locale */

int isdigit(int c) { return c >= '0' && c <= '9'; }
int islower(int c) { return c >= 'a' && c <= 'z'; }
int isupper(int c) { return c >= 'A' && c <= 'Z'; }
int isalpha(int c) { return islower(c) || isupper(c); }
int isalnum(int c) { return isalpha(c) || isdigit(c); }
int isblank(int c) { return c == ' ' || c == '\t'; }
int isspace(int c) { return c == ' ' || (c >= '\t' && c <= '\r'); }
int isprint(int c) { return c >= ' ' && c <= '~'; }
int isgraph(int c) { return isprint(c) && c != ' '; }
int ispunct(int c) { return isgraph(c) && !isalnum(c); }
int iscntrl(int c) { return (c >= 0 && c < ' ') || c == 127; }
int tolower(int c) { return isupper(c) ? c - 'A' + 'a' : c; }
int toupper(int c) { return islower(c) ? c - 'a' + 'A' : c; }
int isxdigit(int c) { return isdigit(c) || (tolower(c) >= 'a' && tolower(c) <= 'f'); }

/* stdlib.h: numbers from text */

static int digit_value(int c) { return isdigit(c) ? c - '0' : isalpha(c) ? tolower(c) - 'a' + 10 : 99; }
static int has_hex_prefix(const char *at) { return at[0] == '0' && tolower(at[1]) == 'x'; }

static const char *past_sign(const char *at, int *negative) {
  while (isspace(*at)) at++;
  *negative = *at == '-';
  return at + (*at == '-' || *at == '+');
}

static int starts_with(const char *at, const char *word) {
  for (; *word; at++, word++)
    if (tolower(*at) != *word) return 0;
  return 1;
}

/* A number beyond `most`, or for a signed type below -most - 1, gives that limit. */
static wide whole_number(const char *text, char **end, int base, wide most, int is_signed) {
  int negative, is_beyond = 0;
  const char *at = past_sign(text, &negative), *last = text;
  if ((base == 0 || base == 16) && has_hex_prefix(at) && isxdigit(at[2])) at += 2, base = 16;
  if (base == 0) base = *at == '0' ? 8 : 10;
  wide value = 0, limit = most + (is_signed && negative);
  for (int digit; (digit = digit_value(*at)) < base && base >= 2 && base <= 36; last = ++at) {
    is_beyond |= value > (limit - digit) / base;
    value = value * base + digit;
  }
  if (end) *end = (char *)last;
  return is_beyond ? limit : negative ? -value : value;
}

long strtol(const char *text, char **end, int base) { return whole_number(text, end, base, __LONG_MAX__, 1); }
long long strtoll(const char *text, char **end, int base) { return whole_number(text, end, base, -1ull / 2, 1); }
unsigned long strtoul(const char *text, char **end, int base) { return whole_number(text, end, base, -1ul, 0); }
wide strtoull(const char *text, char **end, int base) { return whole_number(text, end, base, -1ull, 0); }
int atoi(const char *text) { return strtol(text, 0, 10); }
long atol(const char *text) { return strtol(text, 0, 10); }
long long atoll(const char *text) { return strtoll(text, 0, 10); }

/* The number is digits x 10^exponent, or for the form 'x' digits x 2^exponent. 'i' is infinity and 'n' NaN.
   It is cut if a digit other than 0 did not fit; in hex that also sets the last bit. */
struct numeral { wide digits; int exponent, negative, form, is_cut; };

/* As in `nan(12)`. */
static const char *past_tag(const char *at) {
  if (*at != '(') return at;
  const char *end = at + 1;
  while (isalnum(*end) || *end == '_') end++;
  return *end == ')' ? end + 1 : at;
}

static const char *scan_exponent(const char *at, int letter, int *exponent) {
  if (tolower(*at) != letter) return at;
  const char *digits = at + 1 + (at[1] == '-' || at[1] == '+');
  if (!isdigit(*digits)) return at;
  int size = 0;
  for (; isdigit(*digits); digits++) size = size < 100000 ? size * 10 + (*digits - '0') : size;
  *exponent += at[1] == '-' ? -size : size;
  return digits;
}

static const char *scan_numeral(const char *text, struct numeral *n) {
  const char *at = past_sign(text, &n->negative);
  if (starts_with(at, "inf")) return n->form = 'i', at + (starts_with(at, "infinity") ? 8 : 3);
  if (starts_with(at, "nan")) return n->form = 'n', past_tag(at + 3);
  int is_hex = has_hex_prefix(at) && isxdigit(at[2 + (at[2] == '.')]), has_point = 0, has_digit = 0;
  int base = is_hex ? 16 : 10, weight = is_hex ? 4 : 1;
  for (at += 2 * is_hex; digit_value(*at) < base || (*at == '.' && !has_point); at++) {
    if (*at == '.') has_point = 1;
    else if (n->digits >> 60) n->exponent += has_point ? 0 : weight, n->is_cut |= *at != '0', n->digits |= is_hex && n->is_cut;
    else n->digits = n->digits * base + digit_value(*at), n->exponent -= has_point ? weight : 0, has_digit = 1;
  }
  n->form = is_hex ? 'x' : 'd';
  return has_digit ? scan_exponent(at, is_hex ? 'p' : 'e', &n->exponent) : (n->negative = 0, text);
}

static const double powers_of_ten[] = {1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,  1e8,  1e9,  1e10, 1e11,
                                       1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22};

/* With the largest power, any digits overflow a double or underflow to its last step. */
enum { LARGEST_POWER = 511, WIDEST = __LDBL_MANT_DIG__ < 64 ? 53 : 64 };
void __fprec_unmodelled(const char *what);
#define TOO_LONG "a number in text with this many digits, or so large an exponent"
#define FITS(digits, bits) ((digits) >> 1 >> (bits - 1) == 0)

/* Where the digits and the power of ten are both exact, one operation gives the result (Clinger). Otherwise
   __fprec_decimal rounds the real product. Digits that were cut off do not matter if both ends round alike. */
#define FROM_TEXT(NAME, T, BITS, EXACT_POWER)                                                              \
  T __fprec_decimal_##NAME(int sign, wide digits, int power, int divides);                                 \
  T NAME(const char *text, char **end) {                                                                   \
    struct numeral n = {0};                                                                                \
    const char *last = scan_numeral(text, &n);                                                             \
    if (end) *end = (char *)last;                                                                          \
    long double digits = n.form == 'i' ? __builtin_infl() : n.form == 'n' ? __builtin_nanl("") : n.digits; \
    digits = n.negative ? -digits : digits;                                                                \
    if (!n.digits) return digits;                                                                          \
    if (n.form == 'x') {                                                                                   \
      if (!FITS(n.digits, WIDEST) || (n.is_cut && BITS > 53)) __fprec_unmodelled(TOO_LONG);                \
      return ldexpl(digits, n.exponent);                                                                   \
    }                                                                                                      \
    int sign = n.negative ? -1 : 1, power = abs(n.exponent), divides = n.exponent < 0;                     \
    if (FITS(n.digits, BITS) && power <= EXACT_POWER && !n.is_cut)                                         \
      return divides ? (T)digits / (T)powers_of_ten[power] : (T)digits * (T)powers_of_ten[power];          \
    if (power > LARGEST_POWER && BITS > 53) __fprec_unmodelled(TOO_LONG);                                  \
    if (power > LARGEST_POWER) power = LARGEST_POWER;                                                      \
    T value = __fprec_decimal_##NAME(sign, n.digits, power, divides);                                      \
    if (n.is_cut && value != __fprec_decimal_##NAME(sign, n.digits + 1, power, divides))                   \
      __fprec_unmodelled(TOO_LONG);                                                                        \
    return value;                                                                                          \
  }
FROM_TEXT(strtof, float, 24, 10)
FROM_TEXT(strtod, double, 53, 22)
FROM_TEXT(strtold, long double, WIDEST, 22)
double atof(const char *text) { return strtod(text, 0); }

/* The compiler's built-ins on bits. `width` is that of the operand's type. */

int __fprec_ones(wide x, int width) {
  int count = 0;
  for (int i = 0; i < width; i++) count += x >> i & 1;
  return count;
}

int __fprec_leading_zeros(wide x, int width) {
  int count = width;
  for (int i = 0; i < width; i++) count = x >> i & 1 ? width - 1 - i : count;
  return count;
}

int __fprec_parity(wide x, int width) { return __fprec_ones(x, width) & 1; }
int __fprec_trailing_zeros(wide x, int width) { return __fprec_ones(~x & (x - 1), width); }
int ffsll(wide x) { return x ? __fprec_trailing_zeros(x, 64) + 1 : 0; }

wide __fprec_swap_bytes(wide x, int width) {
  wide swapped = 0;
  for (int i = 0; i < width; i += 8) swapped = swapped << 8 | (x >> i & 255);
  return swapped;
}
