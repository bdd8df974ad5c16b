// The baseline for the forwarder's memory: what an in-cluster controller holds. It lists once, and waits.
import { CoreV1Api, KubeConfig, makeInformer } from '@kubernetes/client-node';

const config = new KubeConfig();
config.loadFromFile(process.argv[2]);
const informer = makeInformer(config, '/api/v1/pods', () => config.makeApiClient(CoreV1Api).listPodForAllNamespaces());
await informer.start();
console.log(`holding ${informer.list().length} pods`);
setInterval(() => undefined, 1000);
