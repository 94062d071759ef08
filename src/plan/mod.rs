//! Many runs, one answer.
