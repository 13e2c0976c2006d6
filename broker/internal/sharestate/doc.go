// Package sharestate is the share coordinator of KIP-932: it keeps, in
// __share_group_state, which records each share group has dealt with.
package sharestate
