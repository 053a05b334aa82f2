// fprec check flush_spec.c --checks assertion --flush-to-zero
// The test reads both subnormals as zero, and the specification reads them as they are.
/*@ requires -1 <= x <= 1; requires -1 <= y <= 1; */
void order(float x, float y) {
  if (x <= y) {
    //@ assert 2 * x <= 2 * y; // violated: assertion
  }
}
