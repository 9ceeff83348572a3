# Succeeds if Prosody answers an XMPP stream by offering TLS, so its certificate has loaded too.
exec 3<>"/dev/tcp/127.0.0.1/${NBSWARM_XMPP_PORT:-5222}" || exit 1
printf '%s' "<stream:stream xmlns='jabber:client' xmlns:stream='http://etherx.jabber.org/streams'" \
    " to='localhost' version='1.0'>" >&3
while read -r -t 3 -d '>' tag <&3; do
    [[ $tag == '<starttls'* ]] && exit 0
done
exit 1
