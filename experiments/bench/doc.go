// Package bench times whole training steps, as reef run takes them. Its script
// compare runs them back to back with the same steps in PyTorch and JAX.
package bench
