package ast

import "github.com/asofdb/asof/sql/sqlerr"

// UserOptions is what CREATE USER or ALTER USER says of a user.
type UserOptions struct {
	// Password has no Key. It is nil if none is given.
	Password *Option
	// Admin is true for SUPERUSER and false for NOSUPERUSER, or nil.
	Admin *bool
}

// CreateUser is CREATE USER. It has a password.
type CreateUser struct {
	Pos         sqlerr.Pos
	Name        Ident
	IfNotExists bool
	UserOptions
}

// AlterUser is ALTER USER. Name is zero for CURRENT_USER.
type AlterUser struct {
	Pos  sqlerr.Pos
	Name Ident
	UserOptions
}

// DropUser is DROP USER.
type DropUser struct {
	Pos      sqlerr.Pos
	Name     Ident
	IfExists bool
}

func (s *CreateUser) Position() sqlerr.Pos { return s.Pos }
func (s *AlterUser) Position() sqlerr.Pos  { return s.Pos }
func (s *DropUser) Position() sqlerr.Pos   { return s.Pos }

func (*CreateUser) statement() {}
func (*AlterUser) statement()  {}
func (*DropUser) statement()   {}
