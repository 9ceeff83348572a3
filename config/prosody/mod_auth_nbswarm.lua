-- Logs users in against nbswarm's accounts file (nbswarm/store/accounts.py). The file is read at
-- each login, so `nbswarm account add` and `remove` need no restart.

local hashes = require "util.hashes"
local json = require "util.json"
local new_sasl = require "util.sasl".new

local path = module:get_option_string("nbswarm_accounts")

local function accounts()
	local file = io.open(path)
	if not file then return {} end
	local stored = json.decode(file:read("*a"))
	file:close()
	return stored and stored.accounts or {}
end

local provider = {}

function provider.test_password(name, password)
	local account = accounts()[name]
	return account ~= nil and hashes.equals(account.sha256, hashes.sha256(password, true))
end

function provider.user_exists(name)
	return accounts()[name] ~= nil
end

function provider.get_sasl_handler(session)
	return new_sasl(module.host, {
		plain_test = function(_, name, password)
			session.nbswarm_sha256 = hashes.sha256(password, true)
			return provider.test_password(name, password), true
		end,
	})
end

module:provides("auth", provider)

-- A removed account's sessions end too, even if a new account has taken its name.
module:add_timer(1, function()
	local known = accounts()
	for name, user in pairs(prosody.hosts[module.host].sessions) do
		for _, session in pairs(user.sessions) do
			if not known[name] or known[name].sha256 ~= session.nbswarm_sha256 then
				session:close("not-authorized")
			end
		end
	end
	return 1
end)
