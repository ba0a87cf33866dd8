package main

import (
	"fmt"
	"os"
	"strings"

	"unseenet-box/gateway"
)

const (
	tokenVariable  = "UNSEENET_GATEWAY_MATRIX_TOKEN"
	matrixVariable = "UNSEENET_GATEWAY_MATRIX_PASSWORD"
	newsVariable   = "UNSEENET_GATEWAY_USENET_PASSWORD"
)

// secret gives none where it cannot be had, which holds up that network alone.
func (c *gatewayCall) secret(network, variable, path string) gateway.Secret {
	if !c.config.Uses(network) {
		return ""
	}
	secret, err := gateway.NewSecret(strings.TrimSpace(os.Getenv(variable)))
	if err != nil {
		err = fmt.Errorf("%s: %w", variable, err)
	} else if secret == "" {
		secret, err = gateway.ReadSecret(path)
	}
	if err != nil {
		c.cmd.PrintErrf("note: %v\n", err)
	}
	return secret
}

func (c *gatewayCall) matrixLogin() error {
	return c.logIn("matrix", c.config.Matrix.User, matrixVariable, c.config.MatrixToken, "token")
}

func (c *gatewayCall) usenetLogin() error {
	return c.logIn("usenet", c.config.Usenet.User, newsVariable, c.config.UsenetPassword, "password")
}

func (c *gatewayCall) logIn(network, user, variable, path, kept string) error {
	if user == "" {
		return fmt.Errorf("%s: [%s] user is missing; give the name of the gateway's account there", c.file, network)
	}
	typed, err := namedPassphrase(c.cmd, "Password for "+user+": ", variable, false)
	if err != nil {
		return err
	}
	secret, err := gateway.NewSecret(typed)
	if err != nil {
		return fmt.Errorf("the password: %w", err)
	}
	if secret, err = gateway.LogIn(c.cmd.Context(), gateway.Options{Config: c.config}, network, secret); err != nil {
		return err
	} else if err := secret.Save(path); err != nil {
		return fmt.Errorf("the %s cannot be saved; name a file in a folder that you may write to: %w", kept, err)
	}
	c.say("logged in as %s; %s saved to %s", user, kept, path)
	if _, err := gateway.Ask(c.cmd.Context(), c.config.Socket(), gateway.Request{Action: gateway.ShowStatus}); err == nil {
		c.say("Restart the running gateway, so that it takes that up.")
	}
	return nil
}
