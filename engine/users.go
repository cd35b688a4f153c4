package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/asofdb/asof/auth"
	"github.com/asofdb/asof/checkpoint"
	"github.com/asofdb/asof/checkpoint/codec"
	"github.com/asofdb/asof/engine/result"
	"github.com/asofdb/asof/engine/tables"
	"github.com/asofdb/asof/sql/ast"
	"github.com/asofdb/asof/sql/sqlerr"
	"github.com/asofdb/asof/sql/types"
)

// Users are one record of the table store, so they are in its checkpoints.
const (
	usersKey    = "users"
	usersFormat = 1
	// maxUserName is Postgres's limit on a name, in bytes.
	maxUserName = 63
)

// Users returns the accounts, which follow every change.
func (e *Engine) Users() *auth.Users { return e.config.Users }

func encodeUsers(accounts []auth.Account) []byte {
	var e codec.Encoder
	e.Uint(usersFormat)
	e.Count(len(accounts))
	for _, a := range accounts {
		e.Uint(a.ID)
		e.Text(a.Name)
		e.Bool(a.Admin)
		e.Text(a.Verifier.Encode())
	}
	return e.Data
}

func decodeUsers(data []byte) (accounts []auth.Account, err error) {
	d := codec.NewDecoder("the catalog's record of users", data)
	d.Version(usersFormat)
	for range d.Count() {
		a := auth.Account{User: auth.User{ID: d.Uint(), Name: d.Text(), Admin: d.Bool()}}
		if a.Verifier, err = auth.ParseVerifier(d.Text()); err != nil || a.ID == 0 {
			d.Fail("it has an invalid user")
		}
		accounts = append(accounts, a)
	}
	return accounts, d.Finish()
}

// loadUsers restores the users. If there are none, the first password makes one.
func (e *Engine) loadUsers(ctx context.Context) error {
	records, err := e.tables.Records()
	if err != nil {
		return err
	}
	password := e.config.FirstPassword
	if data, ok := records[usersKey]; ok {
		accounts, err := decodeUsers(data)
		if err != nil {
			return err
		}
		e.Users().Replace(accounts)
		if _, ok := e.Users().Check(auth.FirstUser, password); password != "" && !ok {
			e.config.Log.Warn(auth.PasswordVariable + " is ignored, since the server has users; ALTER USER changes a password")
		}
		return nil
	}
	if password == "" {
		return nil
	}
	first := auth.Account{User: auth.User{Name: auth.FirstUser, Admin: true}}
	if first.Verifier, err = auth.NewVerifier(password); err != nil {
		return fmt.Errorf("%s: %w", auth.PasswordVariable, err)
	}
	return e.NewSession().storeUsers(ctx, []auth.Account{first})
}

// storeUsers gives new accounts their ids, and makes these all the users. If it
// cannot be known who may log in after a restart, the engine halts.
func (s *Session) storeUsers(ctx context.Context, accounts []auth.Account) error {
	err := s.commit(context.WithoutCancel(ctx), func(tx *tables.Tx) error {
		for i := range accounts {
			if accounts[i].ID == 0 {
				accounts[i].ID = tx.NewID()
			}
		}
		tx.Put(usersKey, encodeUsers(accounts))
		return nil
	})
	if err == nil {
		s.engine.Users().Replace(accounts)
	} else if errors.Is(err, checkpoint.ErrInDoubt) {
		s.engine.halt(err)
	}
	return err
}

// userChange is what CREATE USER, ALTER USER or DROP USER would do.
type userChange struct {
	tag      string
	name     ast.Ident
	accounts []auth.Account
	// skipped says why nothing changes.
	skipped string
}

func (s *Session) changeUsers(ctx context.Context, stmt ast.Statement, w result.Writer) error {
	unlock, err := s.engine.lockDDL(ctx)
	if err != nil {
		return err
	}
	ch, err := s.planUserChange(stmt)
	wasOpen := !s.engine.Users().Required()
	if err == nil && ch.skipped == "" {
		err = s.storeUsers(ctx, ch.accounts)
	}
	unlock()
	switch {
	case err != nil:
		return err
	case ch.skipped != "":
		notify(w, ch.skipped)
		return w.Complete(ch.tag)
	case wasOpen:
		notify(w, "from now on, every new connection needs a password")
	}
	s.engine.config.Log.Info("changed a user", "statement", ch.tag, "user", ch.name.Name, "by", s.user.Name)
	return w.Complete(ch.tag)
}

func (s *Session) planUserChange(stmt ast.Statement) (ch userChange, err error) {
	// The session's user may have been demoted while the statement waited for its turn.
	if err := s.permit(stmt); err != nil {
		return ch, err
	}
	ch.accounts = slices.Clone(s.engine.Users().All())
	find := func(name ast.Ident) int {
		ch.name = name
		return slices.IndexFunc(ch.accounts, func(a auth.Account) bool { return a.Name == name.Name })
	}
	missing := func() error {
		return sqlerr.New(sqlerr.UndefinedObject, "user %q does not exist", ch.name.Name).At(ch.name.Pos)
	}
	// The tags are Postgres's.
	switch n := stmt.(type) {
	case *ast.CreateUser:
		switch ch.tag = "CREATE ROLE"; {
		case len(n.Name.Name) > maxUserName:
			err = sqlerr.New(sqlerr.ProgramLimitExceeded, "a user's name may have at most %d bytes", maxUserName).At(n.Name.Pos)
		case find(n.Name) < 0:
			ch.accounts = append(ch.accounts, auth.Account{User: auth.User{Name: n.Name.Name}})
			err = applyUserOptions(&ch.accounts[len(ch.accounts)-1], n.UserOptions)
		case n.IfNotExists:
			ch.skipped = fmt.Sprintf("user %q already exists, skipping", n.Name.Name)
		default:
			err = sqlerr.New(sqlerr.DuplicateObject, "user %q already exists", n.Name.Name).At(n.Name.Pos)
		}
	case *ast.AlterUser:
		ch.tag = "ALTER ROLE"
		i := find(cmp.Or(n.Name, ast.Ident{Pos: n.Pos, Name: s.user.Name}))
		if i < 0 {
			return ch, missing()
		}
		err = applyUserOptions(&ch.accounts[i], n.UserOptions)
	case *ast.DropUser:
		ch.tag = "DROP ROLE"
		switch i := find(n.Name); {
		case i >= 0:
			ch.accounts = slices.Delete(ch.accounts, i, i+1)
		case n.IfExists:
			ch.skipped = fmt.Sprintf("user %q does not exist, skipping", n.Name.Name)
		default:
			err = missing()
		}
	}
	if err == nil && ch.skipped == "" && !slices.ContainsFunc(ch.accounts, func(a auth.Account) bool { return a.Admin }) {
		err = sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, "this would leave the server without an administrator").
			At(ch.name.Pos).Hint("First create a user with SUPERUSER.")
	}
	return ch, err
}

func applyUserOptions(a *auth.Account, o ast.UserOptions) (err error) {
	if o.Admin != nil {
		a.Admin = *o.Admin
	}
	if o.Password == nil {
		return nil
	}
	password := o.Password.Value
	if variable := o.Password.Env; variable != "" {
		if password = os.Getenv(variable); password == "" {
			return sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, "the password needs the environment variable %s, which is not set", variable).
				At(o.Password.Pos).Hint("Start asof with that variable set to the password.")
		}
	}
	if a.Verifier, err = auth.NewVerifier(password); err != nil {
		return sqlerr.From(err).At(o.Password.Pos)
	}
	return nil
}

var usersView = systemView{
	columns: slices.Concat(columnsOf(types.Text, "name"), columnsOf(types.Bool, "administrator")),
	rows: func(_ context.Context, s *Session, _ *catalog, emit func(...types.Value) error) error {
		byName := func(a, b auth.Account) int { return strings.Compare(a.Name, b.Name) }
		for _, a := range slices.SortedFunc(slices.Values(s.engine.Users().All()), byName) {
			if err := emit(types.TextValue(a.Name), truth(a.Admin)); err != nil {
				return err
			}
		}
		return nil
	},
}

func truth(b bool) types.Value {
	if b {
		return types.Value{Int: 1}
	}
	return types.Value{}
}
