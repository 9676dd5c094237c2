// Package bench measures speed and memory: whole training steps as reef run takes them, EM, selection and the
// matrix product. Its script compare runs them back to back with the same work in PyTorch, JAX, scikit-learn and apricot.
package bench
