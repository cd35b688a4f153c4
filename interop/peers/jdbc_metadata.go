package peers

import "context"

// ReadMetadata returns what Postgres's JDBC driver says of the schema public at a
// JDBC URL. The schema must have the tables orders and notes.
func ReadMetadata(ctx context.Context, url string) (string, error) {
	path, err := compiled(ctx, "jdbc.xml", "ReadMetadata.java")
	if err != nil {
		return "", err
	}
	cmd, err := javaCommand(ctx, path, quickStart, "ReadMetadata", url)
	if err != nil {
		return "", err
	}
	printed, err := output(cmd)
	return string(printed), err
}
